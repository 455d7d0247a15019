#include <cmath>
#include <numbers>

#include "filters/smoothing/round_gaussian.hpp"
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
        "rounding it is within 1e-5 of the input's largest magnitude of the exact result. "
        "On a sheared grid a physical sigma gives the sampled Gaussian that is "
        "round in the world, by default within 5e-4 of that magnitude of the one that is not cut off.";
    step.effect = {Effect::Values::averaged, Effect::Anatomy::stays};
    step.example = "gaussian 1.5mm";
    step.argument("sigma", &Gaussian::sigma, "The standard deviation; 0 on an axis leaves that axis alone");
    step.option("fwhm", &Gaussian::fwhm, "The full width at half maximum, in place of sigma");
    step.option("truncate", &Gaussian::truncate, "The reach, in standard deviations").within(0.1, 100);
    frameworks::declare_border(step);
}

Node Gaussian::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    const auto spread_of = [info, beyond = border](const std::optional<Length>& deviation,
                                                   const std::optional<Length>& full) {
        if (deviation.has_value() == full.has_value())
            throw ArgumentError("give either a sigma, such as 2mm, or --fwhm");
        Spread own(deviation ? *deviation : *full, info, beyond);
        for (int axis = 0; axis < 3; ++axis)
            own.sigma[axis] /= deviation ? 1 : std::sqrt(8 * std::numbers::ln2);
        return own;
    };
    const auto spread = graph.derive(spread_of, graph.argument(sigma), graph.argument(fwhm));
    const auto sigmas = graph.derive([](const Spread& own) { return own.sigma; }, spread);
    frameworks::require_fill(border, fill, info.type, false);
    if (graph.rely_on(graph.derive([](const Spread& own) { return own.leans(); }, spread))) {
        graph.rely_on(sigmas);
        return RoundGaussian(graph, input, spread.peek(), border, fill, truncate).smoothed(info.type);
    }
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
