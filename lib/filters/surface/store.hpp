#pragma once

#include <array>
#include <functional>

#include "filters/surface/column.hpp"
#include "volfilter/extend/stage.hpp"

namespace volfilter::surface {

using Vertex = std::array<float, 3>;
using Triangle = std::array<std::uint32_t, 3>;

/// The memory that a mesh may take.
struct Allowance {
    /// However small the budget, the part of a mesh that is being worked on may have this much.
    static constexpr std::size_t least_work = 16 << 20;

    /// For whole columns.
    std::size_t held = 0;
    /// For the part that is being worked on: while the volume is read, and after that.
    std::size_t work_in_pass = least_work;
    std::size_t work = least_work;
    std::string scratch{};
};

struct Counts {
    std::size_t vertices = 0;
    std::size_t triangles = 0;
};

/// Some layers of a mesh.
struct Slab {
    Stretch layers;
    Stretch vertices;
    Stretch triangles;
    /// Its vertices, with those of the layers before and after it.
    Stretch around;
};

/// A mesh of any size. Its order is that of the cells, so it lies in *layers* along z, and a triangle has
/// only vertices of its own layer and the next.
struct MeshStore {
    /// Which columns there are, besides vertices and triangles.
    struct Kind {
        bool has_labels = false;
        bool is_smoothed = false;
    };

    /// Gives the columns a place: in memory if they fit, or if they are the caller's `result`.
    void make_room(const Kind& kind, const Counts& counts, const Allowance& allowance, bool is_result);
    void spool(const Kind& kind, const std::string& scratch);
    Counts counts() const { return layers.back(); }
    /// As few as there can be, if work takes so many bytes for each vertex `around` one and for each of its
    /// triangles. They pass `preferred` only where one layer does, and it throws if that passes the
    /// allowance.
    std::vector<Slab> slabs(const Counts& bytes, const Allowance& allowance, std::size_t preferred) const;

    Column<Vertex> vertices;
    Column<Triangle> triangles;
    Column<std::uint32_t> labels;
    /// For smoothing labels, and an iso-surface, as kernels/surface/world.cl has them.
    Column<std::uint32_t> marks;
    Column<std::uint32_t> slots;
    /// What comes before each, and at last the sum.
    std::vector<Counts> layers;
};

/// What one tile has of one layer.
struct Strip {
    std::int64_t y;
    std::int64_t z;
    /// Where it was put aside.
    Stretch vertices;
    Stretch triangles;
    /// The tile's own numbers for the first vertex of this strip, and of the next along z.
    std::uint32_t first;
    std::uint32_t next;
};

/// Puts the strips of all tiles in order, and numbers their vertices as one tile would have.
void join_strips(std::vector<Strip> strips, const MeshStore& from, MeshStore& into, Messages& messages);

/// Calls `visit` with the values of a part of a column, in pieces of a few hundred kilobytes.
template <class T, class Visit>
void for_each_piece(const Column<T>& column, const Stretch& part, Visit visit) {
    constexpr std::size_t most = 1 << 16;
    std::vector<T> spare;
    for (std::size_t first = part.begin; first < part.end && column.exists(); first += most)
        visit(first, column.view({first, std::min(first + most, part.end)}, spare));
}

}  // namespace volfilter::surface
