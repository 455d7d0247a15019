#pragma once

#include "filters/surface/store.hpp"

namespace volfilter::surface {

/// As in kernels/surface/world.cl.
struct World {
    /// Throws if floats cannot tell the volume's voxels apart.
    static World of(const VolumeInfo& info);

    std::array<float, 16> axes;
    float gap;
    std::int32_t mirrors;
};

/// Which surface is made, and how.
struct Recipe {
    /// For an iso-surface, the level is a value that the volume's type can reach.
    static Recipe of_level(const VolumeInfo& info, double level, int rounds);
    /// The kernels read voxels as unsigned integers.
    static Recipe of_labels(const VolumeInfo& info, std::uint32_t greatest, int rounds, bool keeps_apart);

    MeshStore::Kind kind() const { return {are_labels, rounds > 0}; }
    std::vector<std::byte> cases() const;

    Extent size;
    World world;
    bool are_labels;
    int rounds;
    /// As in `Tile` of kernels/surface/sweep.cl.
    std::uint32_t limit;
    float rest = 0;
    bool keeps_apart = false;
};

/// Work-items for so many rows, words or vertices.
Grid grid_for(const Target& target, std::size_t count);

/// Finds the surface in one launch's region, which has whole rows. Its rows of cells are numbered y fastest,
/// and each layer ends with a row of the next tile, whose vertices are counted but not written.
class Sweep {
public:
    /// Where the parts of the columns lie that some rows fill.
    struct Buffers {
        RawBuffer vertices, marks, triangles, labels, slots;
    };

    static Region needs(const Recipe& recipe, const Region& region);
    static std::size_t scratch(const Recipe& recipe, const Extent& region);
    static std::size_t host_memory(const Extent& region);
    static void rehearse(const Launch& launch, const Recipe& recipe) { kernel_of(launch, recipe); }

    /// Counts. The launch's table has the recipe's cases.
    Sweep(const Launch& launch, const Recipe& recipe);

    Stretch rows() const { return {0, (tile_.own[0] + std::size_t{1}) * tile_.own[1]}; }
    Stretch vertices_of(const Stretch& rows) const { return {starts_[rows.begin][0], starts_[rows.end][0]}; }
    Stretch triangles_of(const Stretch& rows) const { return {starts_[rows.begin][3], starts_[rows.end][3]}; }
    /// If it was put aside after so much else.
    std::vector<Strip> strips(const Counts& after) const;

    void write(const Stretch& rows, const Buffers& into) const;
    /// All rows, in parts of at most about `bytes`.
    void write(MeshStore& into, const Counts& after, std::size_t bytes) const;

private:
    /// As in kernels/surface/sweep.cl.
    struct Tile {
        World world;
        Int3 size;
        std::array<std::int32_t, 2> first, own, bit_rows;
        std::int32_t words;
        std::uint32_t limit;
        float rest;
        std::int32_t smooths, keeps_apart;
    };
    enum class Job { find_bits, count_rows, write_rows };

    static Kernel kernel_of(const Launch& launch, const Recipe& recipe);
    Future<void> enqueue(Job job, const Stretch& part, const Buffers& into, const Counts& first) const;

    const Launch& launch_;
    Kernel kernel_;
    Tile tile_;
    /// For each row, as the kernels have them.
    std::vector<std::array<std::uint32_t, 4>> starts_;
};

}  // namespace volfilter::surface
