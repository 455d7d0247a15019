#include "filters/rank/rank.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/filters/rank.hpp"

namespace volfilter {

void Median::declare(Declaration<Median>& step) {
    step.name = "median";
    step.family = "Rank";
    step.summary = "The median of each voxel's neighbourhood";
    step.definition =
        "As scipy.ndimage.median_filter, exactly. A box holds every voxel within the radius along each axis, "
        "and a ball the offsets with sum((offset / radius)^2) <= 1; on a sheared grid, a physical radius "
        "gives a ball in the world. Keeps the type. NaN counts as the greatest value. Labels are ranked by "
        "their numbers.";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.wide = WideInput::picked;
    step.example = "median 1vox";
    step.method_sizes = {"2vox", "5vox"};
    step.argument("radius", &Median::radius,
                  "How far the window reaches; 0 on an axis leaves that axis alone");
    step.option("shape", &Median::shape, "The window's form");
    frameworks::declare_border(step);
}

Node Median::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    const frameworks::Window window(frameworks::Footprint::on(info, radius, shape), border, info.extent);
    return rank_filter(graph, input, window, window.size / 2, fill);
}

}  // namespace volfilter
