#pragma once

#include <functional>
#include <mutex>

#include "core/tiling.hpp"
#include "filters/objects/cell.hpp"
#include "platform/paged_array.hpp"

namespace volfilter::objects {

/// A whole object, whatever cells it lies in.
struct Object {
    std::uint64_t voxels = 0;
    /// Whether it has one of the `Marks`.
    bool is_marked = false;
};

/// Joins the pieces that cells hold into whole objects, and keeps a value for each. Whatever does not fit its
/// memory waits in a scratch file.
class ObjectTable {
public:
    /// What `add` takes: the cell's number and its count of pieces, a CellObject for each, and then each face
    /// as its number of stretches and, for each stretch, its length above its value. For regions,
    /// `describe_contacts` adds to that.
    static Reduction::Partial describe(const CellLabeller& labeller, const Tiling& cells, const Region& cell,
                                       const Marks& marks);
    /// The memory past which nothing would be gained.
    static double most_memory(const Tiling& cells, std::int64_t frames);

    ObjectTable(const Tiling& cells, std::int64_t frames, std::size_t memory, const std::string& scratch);

    /// In any order.
    void add(std::int64_t frame, const Reduction::Partial& cell);
    /// Once all cells of the frame are there.
    void join(std::int64_t frame, Messages& messages);
    /// These go through a frame's objects in the order of their first voxels. `assign` takes the place of
    /// their sizes.
    void visit(std::int64_t frame, Messages& messages, const std::function<void(const Object&)>& visitor);
    void assign(std::int64_t frame, Messages& messages,
                const std::function<std::uint32_t(const Object&)>& value_of);
    /// For regions, once they have been assigned numbers: the bits of the voxels of each, and each two that
    /// touch. Both may come several times. Other values may be assigned afterwards.
    using Pairs = std::function<void(std::uint32_t, std::uint32_t)>;
    void visit_contacts(std::int64_t frame, Messages& messages, const Pairs& has_voxel, const Pairs& touch);
    /// For each piece of a cell, its object's value. Several threads may ask at once.
    std::vector<std::uint32_t> values_of(std::int64_t frame, const Region& cell);

private:
    /// Where something is in `words_`.
    using Address = std::uint64_t;

    Address entry_of(std::int64_t frame, std::int64_t cell) const;
    Address root_of(Address piece);
    void unite(Address a, Address b);
    void join_faces(Address earlier, Address later, int axis);
    Object object_at(Address root);
    void for_each_root(std::int64_t frame, Messages& messages, const std::function<void(Address)>& visitor);

    Tiling cells_;
    /// An entry for each cell, and then the cells' pieces and faces in the order in which they came.
    PagedArray<std::uint64_t> words_;
    Address end_;
    std::mutex mutex_;
};

}  // namespace volfilter::objects
