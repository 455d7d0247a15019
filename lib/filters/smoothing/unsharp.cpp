#include "filters/skeletons/voxelwise.hpp"
#include "filters/smoothing/taps.hpp"
#include "volfilter/filters/smoothing.hpp"

namespace volfilter {

void Unsharp::declare(Declaration<Unsharp>& step) {
    step.name = "unsharp";
    step.family = "Smoothing";
    step.summary = "Sharpen by unsharp masking";
    step.definition =
        "v + amount * (v - gaussian(v)), as ITK's UnsharpMask with no threshold. Keeps the type, rounded to "
        "nearest and saturated once at the end.";
    step.example = "unsharp 1mm --amount 1.5";
    step.argument("sigma", &Unsharp::sigma, "The Gaussian's standard deviation");
    step.option("amount", &Unsharp::amount, "How much of the detail to add").within(-1000, 1000);
    skeletons::declare_border(step);
}

Node Unsharp::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    skeletons::require_fill(border, fill, info.type, false);
    const Node smooth = skeletons::separable(graph, input, gaussian_taps(sigma.in_voxels(info.geometry), 4),
                                             border, fill, skeletons::with_values(info, PixelType::float32));
    const skeletons::Expression v = input;
    return skeletons::voxelwise(graph, v + amount * (v - smooth), input, info.type);
}

}  // namespace volfilter
