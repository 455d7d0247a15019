#include <algorithm>

#include "filters/rank/rank.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/filters/rank.hpp"

namespace volfilter {

void Percentile::declare(Declaration<Percentile>& step) {
    step.name = "percentile";
    step.family = "Rank";
    step.summary = "A percentile of each voxel's neighbourhood";
    step.definition =
        "As scipy.ndimage.percentile_filter, exactly: of the window's n values in rising order, the one at "
        "floor(n * rank / 100), counted from 0, or the last. Keeps the type. NaN counts as the greatest "
        "value.";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.wide = WideInput::picked;
    step.example = "percentile 2vox --rank 90";
    step.method_sizes = {"2vox", "5vox"};
    step.argument("radius", &Percentile::radius,
                  "How far the window reaches; 0 on an axis leaves that axis alone");
    step.option("rank", &Percentile::rank, "The percentile; it must be given").within(0, 100);
    step.option("shape", &Percentile::shape, "The window's form");
    frameworks::declare_border(step);
}

Node Percentile::lower(Graph& graph, const Node& input) const {
    if (!rank) throw ArgumentError("give the percentile, as in --rank 90");
    const VolumeInfo& info = input->info;
    const frameworks::Window window(frameworks::Footprint::on(info, radius, shape), border, info.extent);
    const auto place = std::min(static_cast<std::uint32_t>(window.size * *rank / 100), window.size - 1);
    return rank_filter(graph, input, window, place, fill);
}

}  // namespace volfilter
