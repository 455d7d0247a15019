#pragma once

#include <variant>
#include <vector>

#include "volfilter/extend/stage.hpp"
#include "volfilter/filters/objects.hpp"

/// Objects are found in one *cell* of a volume at a time. A cell's *box* adds the layer of voxels before it
/// on each axis, so any two neighbours lie in some box together, and one box's last layer is the next one's
/// first.
namespace volfilter::objects {

/// What objects are made of. The order is that of runs.cl.
enum class Members {
    non_zeros,
    zeros,
    equal_values,  ///< other than zero
    regions,       ///< equal values, zero too
};

inline bool parts_values(Members members) {
    return members == Members::equal_values || members == Members::regions;
}

/// What makes voxels one object.
struct Connection {
    Members members = Members::non_zeros;
    int connectivity = 6;
};

struct AboveOne {};

/// The voxels that mark an object which holds one: none; those at the ends of some axes; those of `uint8`
/// that are above 1; or the one at an index.
using Marks = std::variant<std::monostate, Axes, AboveOne, Index>;

inline Region box_of(const Region& cell) {
    const Extent halo{cell.start.x > 0 ? 1 : 0, cell.start.y > 0 ? 1 : 0, cell.start.z > 0 ? 1 : 0};
    return {cell.start - halo, cell.extent + halo};
}

/// `CellObject` in cell.cl.
struct CellObject {
    static constexpr std::uint32_t is_marked = 0x80000000;

    std::uint32_t first;   ///< its first voxel, counted through the box
    std::uint32_t voxels;  ///< within the cell; and `is_marked`
};

/// `CellRun` in survey.cl: a stretch of a row.
struct CellRun {
    std::uint32_t first;  ///< its first voxel, counted through the box
    std::uint32_t object;
};

/// What is made of the objects' values.
enum class Gives {
    labels,  ///< the values themselves, and 0 outside the objects
    voxels,  ///< the values, as the bits of voxels of the input's type
    input,   ///< the input where an object's value is all ones, and 0 elsewhere
    mask,    ///< the values themselves, and 1 outside the objects
};

/// Finds the objects in the box of a cell, on the device, and numbers them from 0 by their first voxels.
class CellLabeller {
public:
    static std::int64_t face_voxels(const Extent& box) {
        return 2 * (box.x * box.y + box.y * box.z + box.z * box.x);
    }
    /// The most words of 32 bits that pass between host and device for a box.
    static std::int64_t exchanged_words(const Extent& box, Members members);
    /// Apart from a few words for each worker.
    static std::int64_t scratch_words(const Extent& box, Members members, bool exchanges);
    static std::size_t scratch(const Target& target, const Extent& box, Members members, bool exchanges);

    /// Asks for the programs that find objects, and for those that describe or paint them.
    static void rehearse(const Launch& launch, std::optional<Gives> painting, const Marks& marks = {});

    /// `exchanges` is false if it will only paint the objects' own numbers. With `watches_values`, the
    /// stage's flag is raised if neighbours along x are joined whose values differ.
    CellLabeller(const Launch& launch, const Region& cell, const Connection& connection, bool exchanges,
                 bool watches_values);

    std::uint32_t count() const;
    /// Writes `count` CellObjects. They have sizes only where the marks are ends of axes.
    void read_objects(std::uint32_t count, const Marks& marks, void* into) const;
    /// In the order of their voxels.
    std::vector<CellRun> read_runs() const;
    /// For each of `count` objects, the bits of its first voxel.
    std::vector<std::uint32_t> read_voxels(std::uint32_t count) const;
    /// The voxels of flat parts of the box, one part after another: 0, or an object's number plus 1.
    std::vector<std::uint32_t> read_faces(const std::vector<Region>& faces) const;
    /// `values` has one for each object. With none, objects get their numbers plus 1.
    void paint(Gives gives, const std::vector<std::uint32_t>& values) const;

private:
    /// `Cell` in cell.cl.
    struct Arrays {
        Int3 box;
        std::uint32_t totals;
        std::uint32_t members;
        std::uint32_t starts;
        std::uint32_t before;
        std::uint32_t parents;
    };

    /// `Painting` in paint.cl.
    struct Painting {
        std::uint32_t has_values;
        std::uint32_t background;
    };

    static Kernel kernel(const Launch& launch, std::string_view file, const std::string& name,
                         PixelType type = PixelType::uint8);
    static Kernel paint_kernel(const Launch& launch, Gives gives);

    const Launch& launch_;
    Region cell_;
    Region box_;
    Grid grid_;
    Arrays arrays_{};
};

}  // namespace volfilter::objects
