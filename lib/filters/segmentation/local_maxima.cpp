#include <cmath>

#include "filters/measurement/histogram.hpp"
#include "filters/morphology/extreme.hpp"
#include "frameworks/wide/terms.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/segmentation.hpp"

namespace volfilter {
namespace {

frameworks::Expression least_finite_value(Graph& graph, const Node& input) {
    const auto ranges = finite_ranges(graph, input);
    return frameworks::wide::exact_number(
        [=](std::int64_t channel) { return (*ranges)[channel].exact_least; }, {ranges});
}

}  // namespace

void LocalMaxima::declare(Declaration<LocalMaxima>& step) {
    step.name = "local-maxima";
    step.family = "Segmentation";
    step.summary = "A mask of the peaks, as markers for watershed";
    step.definition =
        "Gives uint8: 1 where no voxel within the radius is greater, and the value is above the background. "
        "That is the channel's least finite value unless --above gives it, so a flat background and a "
        "constant volume have no maxima. Equal voxels are all marked, and 'label --connectivity 26' makes "
        "one marker of a plateau. NaN is skipped. These are the peaks of skimage.feature.peak_local_max with "
        "exclude_border=False, before it thins out equal ones.";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "gaussian 2mm local-maxima 6mm";
    step.argument("radius", &LocalMaxima::radius,
                  "How far the window reaches; 0 on an axis leaves that axis alone");
    step.option("above", &LocalMaxima::above, "Only values above this count");
    step.option("shape", &LocalMaxima::shape, "The window's form");
}

Node LocalMaxima::lower(Graph& graph, const Node& input) const {
    using frameworks::Expression;
    if (above && std::isnan(*above)) throw ArgumentError("--above is not a number");
    const Expression background = above ? *above : least_finite_value(graph, input);
    Node heights = input;
    if (!is_integer(input->info.type)) {  // to a dilation, NaN is the greatest value
        heights = frameworks::voxelwise(
            graph, Expression::where(Expression(input).is_nan(), -HUGE_VAL, input), input, input->info.type);
    }
    const Expression greatest =
        Extreme{frameworks::Footprint::on(input->info, radius, shape)}.greatest(graph, heights);
    return frameworks::voxelwise(graph, input >= greatest && input > background, input, PixelType::uint8,
                                 Content::mask);
}

}  // namespace volfilter
