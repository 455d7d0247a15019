#include "filters/smoothing/round_gaussian.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/smoothing.hpp"

namespace volfilter {

void Unsharp::declare(Declaration<Unsharp>& step) {
    step.name = "unsharp";
    step.family = "Smoothing";
    step.summary = "Sharpen by unsharp masking";
    step.definition =
        "v + amount * (v - gaussian(v)), as ITK's UnsharpMask with no threshold. Keeps the type, rounded to "
        "nearest and saturated once at the end.";
    step.effect = {Effect::Values::averaged, Effect::Anatomy::stays};
    step.example = "unsharp 1mm --amount 1.5";
    step.argument("sigma", &Unsharp::sigma, "The Gaussian's standard deviation");
    step.option("amount", &Unsharp::amount, "How much of the detail to add").within(-1000, 1000);
    frameworks::declare_border(step);
}

Node Unsharp::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    frameworks::require_fill(border, fill, info.type, false);
    const frameworks::Expression smooth =
        gaussian_smoothed(graph, input, {sigma, info, border}, border, fill, PixelType::float32);
    const frameworks::Expression v = input;
    if (is_integer(info.type))
        return frameworks::voxelwise(graph, v + amount * (v - smooth), input, info.type);
    // In halves, as the difference of two floats may be too large for one.
    return frameworks::voxelwise(graph, v + 2 * amount * (0.5 * v - 0.5 * smooth), input, info.type);
}

}  // namespace volfilter
