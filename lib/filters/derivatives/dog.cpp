#include "filters/smoothing/round_gaussian.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/derivatives.hpp"

namespace volfilter {

void Dog::declare(Declaration<Dog>& step) {
    step.name = "dog";
    step.family = "Derivatives";
    step.summary = "The difference of two Gaussians";
    step.definition =
        "The volume smoothed by the first sigma, less the volume smoothed by the second, as "
        "skimage.filters.difference_of_gaussians. Gives float32, and rounds nothing in between.";
    step.effect = {Effect::Values::derived, Effect::Anatomy::stays};
    step.example = "dog 1mm 2mm";
    step.argument("first", &Dog::first, "The first sigma; the smaller one keeps bright spots positive");
    step.argument("second", &Dog::second, "The second sigma");
    frameworks::declare_border(step);
}

Node Dog::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    frameworks::require_fill(border, fill, info.type, false);
    const auto smoothed = [&](const Length& sigma) {
        return gaussian_smoothed(graph, input, {sigma, info, border}, border, fill, PixelType::float32);
    };
    const frameworks::Expression narrow = smoothed(first);
    return frameworks::voxelwise(graph, narrow - smoothed(second), input, PixelType::float32);
}

}  // namespace volfilter
