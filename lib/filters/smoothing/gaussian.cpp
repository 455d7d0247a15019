#include <fmt/core.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "filters/skeletons/common.hpp"
#include "filters/skeletons/separable.hpp"
#include "volfilter/filters/smoothing.hpp"

namespace volfilter {
namespace {

/// Sums of more taps than this could drift past the stated accuracy.
constexpr double max_radius = 65536;

std::vector<double> gaussian_taps(double sigma, double truncate) {
    const double radius = std::floor(truncate * sigma + 0.5);
    if (!(radius <= max_radius)) {
        throw ArgumentError(
            fmt::format("a sigma of {:g} voxels reaches past the limit of {} voxels", sigma, max_radius));
    }
    if (radius == 0) return {1};
    std::vector<double> taps(2 * static_cast<std::size_t>(radius) + 1);
    for (std::size_t i = 0; i < taps.size(); ++i)
        taps[i] = std::exp(-0.5 * std::pow((static_cast<double>(i) - radius) / sigma, 2));
    const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
    for (double& tap : taps) tap /= sum;
    return taps;
}

}  // namespace

void Gaussian::declare(Declaration<Gaussian>& step) {
    step.name = "gaussian";
    step.family = "Smoothing";
    step.summary = "Gaussian smoothing";
    step.definition =
        "As scipy.ndimage.gaussian_filter: a sampled, normalised Gaussian that reaches floor(truncate * "
        "sigma + 0.5) "
        "voxels along each axis. Keeps the type, rounded to nearest once at the end. Before rounding it is "
        "within "
        "1e-5 of the input's largest magnitude of the exact result.";
    step.example = "gaussian 1.5mm";
    step.argument("sigma", &Gaussian::sigma, "The standard deviation; 0 on an axis leaves that axis alone");
    step.option("fwhm", &Gaussian::fwhm, "The full width at half maximum, in place of sigma");
    step.option("truncate", &Gaussian::truncate, "The reach, in standard deviations").within(0.1, 100);
    skeletons::declare_border(step);
}

Node Gaussian::lower(Graph& graph, const Node& input) const {
    if (sigma.has_value() == fwhm.has_value())
        throw ArgumentError("give either a sigma, such as 2mm, or --fwhm");
    const VolumeInfo& info = input->info;
    skeletons::require_fill(border, fill, info.type, false);
    const Vec3<double> width = (sigma ? *sigma : *fwhm).in_voxels(info.geometry);
    const double per_sigma = sigma ? 1 : std::sqrt(8 * std::numbers::ln2);

    skeletons::SeparableTaps taps;
    bool reaches = false;
    for (int axis = 0; axis < 3; ++axis) {
        taps[axis] = gaussian_taps(width[axis] / per_sigma, truncate);
        reaches = reaches || taps[axis].size() > 1;
    }
    if (!reaches) {
        if (width != Vec3<double>{})
            graph.messages().warn("gaussian: the sigma is so small that it changes nothing");
        return input;
    }
    if (info.content == Content::labels)
        graph.messages().warn("gaussian: smoothing labels gives values that are no labels");
    return skeletons::separable(graph, input, taps, border, fill, skeletons::with_values(info, info.type));
}

}  // namespace volfilter
