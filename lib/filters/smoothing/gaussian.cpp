#include <cmath>
#include <numbers>

#include "filters/smoothing/taps.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/filters/smoothing.hpp"

namespace volfilter {

void Gaussian::declare(Declaration<Gaussian>& step) {
    step.name = "gaussian";
    step.family = "Smoothing";
    step.summary = "Gaussian smoothing";
    step.definition =
        "As scipy.ndimage.gaussian_filter: a sampled, normalised Gaussian that reaches floor(truncate * "
        "sigma + 0.5) voxels along each axis. Keeps the type, rounded to nearest once at the end. Before "
        "rounding it is within 1e-5 of the input's largest magnitude of the exact result.";
    step.effect = {Effect::Values::averaged, Effect::Anatomy::stays};
    step.example = "gaussian 1.5mm";
    step.argument("sigma", &Gaussian::sigma, "The standard deviation; 0 on an axis leaves that axis alone");
    step.option("fwhm", &Gaussian::fwhm, "The full width at half maximum, in place of sigma");
    step.option("truncate", &Gaussian::truncate, "The reach, in standard deviations").within(0.1, 100);
    frameworks::declare_border(step);
}

Node Gaussian::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    const auto in_voxels = [geometry = info.geometry](const std::optional<Length>& deviation,
                                                      const std::optional<Length>& full) {
        if (deviation.has_value() == full.has_value())
            throw ArgumentError("give either a sigma, such as 2mm, or --fwhm");
        const Vec3<double> width = (deviation ? *deviation : *full).in_voxels(geometry);
        const double per_sigma = deviation ? 1 : std::sqrt(8 * std::numbers::ln2);
        return Vec3<double>{width.x / per_sigma, width.y / per_sigma, width.z / per_sigma};
    };
    const auto sigmas = graph.derive(in_voxels, graph.argument(sigma), graph.argument(fwhm));
    frameworks::require_fill(border, fill, info.type, false);
    const auto taps = graph.derive(
        [reach = truncate](const Vec3<double>& own) { return gaussian_taps(own, reach); }, sigmas);
    const auto changes_nothing = [](const frameworks::SeparableTaps& own) {
        return own == frameworks::SeparableTaps{{{1}, {1}, {1}}};
    };
    if (graph.rely_on(graph.derive(changes_nothing, taps))) {
        if (graph.rely_on(sigmas) != Vec3<double>{})
            graph.messages().warn("gaussian: the sigma is so small that it changes nothing");
        return input;
    }
    return frameworks::separable(graph, input, taps, border, fill, frameworks::with_values(info, info.type));
}

}  // namespace volfilter
