#include "volfilter/outline.hpp"

#include <algorithm>

#include "graph/cyclic.hpp"
#include "plan/pass.hpp"
#include "run/pipeline_run.hpp"
#include "stores/held_source.hpp"

namespace volfilter {
namespace {

Pass whole_chain(const Node& result) {
    return Pass::over({result}, [](const Node& /*node*/) { return false; });
}

/// What a region of the pass's result needs of `input`: a cyclic region for each channel that is read.
std::vector<Region> regions_read(const Pass& pass, const Node& input, const Region& region) {
    std::vector<Region> all;
    pass.regions_for(region, all);
    std::vector<Region> read;
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (pass.nodes[i].number == input->number) read.push_back(all[i]);
    }
    return read;
}

}  // namespace

Outline::Outline(const Pipeline& pipeline, const VolumeInfo& input) {
    static Silence silence;  // the run itself will say it all again
    Work work(silence, "", evaluate_by_reading);
    const auto no_voxels = [](std::int64_t /*frame*/, std::int64_t /*z*/, const VoxelSpan& /*slice*/) {
        throw ArgumentError("it needs the input's voxels before the work starts, and an outline has none");
    };
    result_ = work.lower(pipeline.steps(), slice_source(input, no_voxels));
    input_ = work.nodes.front();
    is_local_ =
        std::ranges::all_of(work.actions, [](const Action& action) { return action.gives.is_known(); });
}

const VolumeInfo& Outline::result() const {
    return result_->info;
}

Region Outline::needs(const Region& region) const {
    if (region.empty() || !result().whole().contains(region)) {
        throw ArgumentError("the region " + to_string(region) +
                            " is empty, or does not lie within the result's " + to_string(result().extent));
    }
    if (!is_local_) return input_->info.whole();
    const Extent& extent = input_->info.extent;
    std::optional<Region> needed;
    for (const Region& read : regions_read(whole_chain(result_), input_, region))
        needed = cyclic::hull(needed.value_or(read), read, extent);
    return needed ? cyclic::unwrapped(*needed, extent) : input_->info.whole();
}

/// Stages tell only what a box needs. So this takes the thickest slab that does not need the edit off each
/// side in turn, until no side has one.
Region Outline::affects(const Region& edit) const {
    if (edit.empty() || intersection(edit, input_->info.whole()).empty()) return {};
    Region box = result().whole();
    if (!is_local_) return box;
    const Pass pass = whole_chain(result_);
    const auto needs_edit = [&](const Region& region) {
        for (const Region& read : regions_read(pass, input_, region)) {
            for (const cyclic::Piece& piece : cyclic::pieces(read, input_->info.extent)) {
                if (!intersection(piece.region, edit).empty()) return true;
            }
        }
        return false;
    };
    for (int side = 0, unchanged = 0; unchanged < 6; side = (side + 1) % 6) {
        const int axis = side / 2;
        const bool is_upper = side % 2 == 1;
        std::int64_t depth = 0;
        for (std::int64_t too_deep = box.extent[axis] + 1; too_deep - depth > 1;) {
            Region slab = box;
            slab.extent[axis] = (depth + too_deep) / 2;
            if (is_upper) slab.start[axis] = box.end()[axis] - slab.extent[axis];
            (needs_edit(slab) ? too_deep : depth) = slab.extent[axis];
        }
        if (!is_upper) box.start[axis] += depth;
        box.extent[axis] -= depth;
        if (box.empty()) return {};
        unchanged = depth == 0 ? unchanged + 1 : 0;
    }
    return box;
}

std::shared_ptr<Source> partial_source(VolumeInfo whole, const Volume& part, const Index& start) {
    if (part.info().frames() != whole.frames())
        throw ArgumentError("a part must have all of its volume's frames");
    const auto source = std::make_shared<HeldSource>(whole, Access::random);
    source->hold(part, start, 0);
    return part.extent() == whole.extent ? as_source(part.with_info(std::move(whole))) : source;
}

}  // namespace volfilter
