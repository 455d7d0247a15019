#include "filters/smoothing/taps.hpp"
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
    const Node smooth =
        frameworks::separable(graph, input, gaussian_taps(sigma.in_voxels(info.geometry), 4), border, fill,
                              frameworks::with_values(info, PixelType::float32));
    const frameworks::Expression v = input;
    return frameworks::voxelwise(graph, v + amount * (v - smooth), input, info.type);
}

}  // namespace volfilter
