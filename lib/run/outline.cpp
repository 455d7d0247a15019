#include "volfilter/outline.hpp"

#include <algorithm>

#include "graph/cyclic.hpp"
#include "plan/pass.hpp"
#include "run/pipeline_run.hpp"
#include "stores/held_source.hpp"

namespace volfilter {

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
    const Pass pass = Pass::over({result_}, [](const Node& /*node*/) { return false; });
    std::vector<Region> regions;
    pass.regions_for(region, regions);
    const Extent& extent = input_->info.extent;
    std::optional<Region> needed;  // by all the channels that are read
    for (std::size_t i = 0; i < regions.size(); ++i) {
        if (pass.nodes[i].number == input_->number)
            needed = cyclic::hull(needed.value_or(regions[i]), regions[i], extent);
    }
    return needed ? cyclic::unwrapped(*needed, extent) : input_->info.whole();
}

std::shared_ptr<Source> partial_source(VolumeInfo whole, const Volume& part, const Index& start) {
    if (part.info().frames() != whole.frames())
        throw ArgumentError("a part must have all of its volume's frames");
    const auto source = std::make_shared<HeldSource>(whole, Access::random);
    source->hold(part, start, 0);
    return part.extent() == whole.extent ? as_source(part.with_info(std::move(whole))) : source;
}

}  // namespace volfilter
