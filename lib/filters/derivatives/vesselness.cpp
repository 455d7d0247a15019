#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "core/text.hpp"
#include "filters/measurement/histogram.hpp"
#include "filters/smoothing/taps.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/derivatives.hpp"

namespace volfilter {
namespace {

constexpr std::size_t max_scales = 64;

/// The first parameter of vesselness.cl.
enum class Measure { squared_norm, frangi, sato };

/// What a square is multiplied by, in the power of 2 that is a Gaussian of this width.
float falloff(double width) {
    return static_cast<float>(std::max(-0.5 * std::numbers::log2e / (width * width), -1e38));
}

/// The greatest measure over the scales.
Node best_over_scales(const Vesselness& filter, Graph& graph, const Node& input, Measure measure,
                      const Value<Numbers>& gammas) {
    const VolumeInfo& info = input->info;
    Node best;
    for (const Length& length : filter.sigmas) {
        Vec3<double> sigma = length.in_voxels(info.geometry);
        int axes = 0;
        for (int axis = 0; axis < 3; ++axis) {
            if (info.extent[axis] == 1) sigma[axis] = 0;
            axes += sigma[axis] > 0 ? 1 : 0;
        }
        if (axes < 2)
            throw ArgumentError("tubes need a sigma above 0, and more than one voxel, on two axes or more");

        // Each derivative is multiplied by its sigma, so that scales can be compared.
        auto sets = derivative_taps(sigma);
        for (int order = 1; order < 3; ++order) {
            for (int axis = 0; axis < 3; ++axis) {
                for (double& tap : sets[order][axis]) tap *= std::pow(sigma[axis], order);
            }
        }
        const std::array<float, 8> fixed{static_cast<float>(measure), axes == 2 ? 1.0F : 0,
                                         filter.dark ? -1.0F : 1, falloff(filter.alpha),
                                         falloff(filter.beta.value_or(measure == Measure::sato ? 2 : 0.5))};
        const auto parameters = [fixed, gammas](std::int64_t channel) {
            std::array all = fixed;
            all[5] = falloff((*gammas)[channel]);
            return all;
        };
        const Node own = frameworks::separable(graph, input,
                                               {frameworks::embedded("derivatives/vesselness.cl"),
                                                std::vector(sets.begin(), sets.end()),
                                                6,
                                                parameters,
                                                {gammas}},
                                               filter.border, filter.fill);
        best = best ? frameworks::voxelwise(graph, frameworks::Expression::max(best, own), own,
                                            PixelType::float32)
                    : own;
    }
    return best;
}

/// Half of the greatest norm of a Hessian in each channel.
Value<Numbers> usual_gammas(const Vesselness& filter, Graph& graph, const Node& input) {
    const Node squares =
        best_over_scales(filter, graph, input, Measure::squared_norm, Numbers(input->info.channels, 1));
    const auto choose = [](const std::vector<FiniteRange>& values,
                           const std::vector<FiniteRange>& squared_norms) {
        Numbers gammas(values.size());
        for (std::size_t i = 0; i < gammas.size(); ++i) {
            // The Hessian of a constant is rounding error, which must not be taken for the contrast.
            const double floor =
                values[i].empty() ? 0 : 1e-5 * std::max(-values[i].least, values[i].greatest);
            gammas[i] =
                as_reported(std::max(std::sqrt(std::max(squared_norms[i].greatest, 0.0)) / 2, floor), 6);
        }
        return gammas;
    };
    const auto values = finite_ranges(graph, input);
    Value<Numbers> gammas = graph.derive(choose, values, finite_ranges(graph, squares));
    graph.give("gamma", gammas);
    return gammas;
}

}  // namespace

void Vesselness::declare(Declaration<Vesselness>& step) {
    step.name = "vesselness";
    step.family = "Derivatives";
    step.summary = "Enhance tubes, at several scales";
    step.definition =
        "The greatest, over the sigmas, of a measure of the eigenvalues of the Hessian times sigma squared. "
        "frangi is ITK's objectness for tubes, unscaled, from 0 to 1. sato is ITK's "
        "Hessian3DToVesselnessMeasure, in the input's units, with alpha and beta for its alpha1 and alpha2. "
        "In one slice, or with a sigma of 0 on one axis, tubes are lines in a plane. Gives float32, within "
        "0.002 of the measure's range. Unless gamma is given, it is half of the greatest norm of a Hessian "
        "in the channel, or 1e-5 of its largest magnitude if that is more, and is reported.";
    step.effect = {Effect::Values::derived, Effect::Anatomy::stays};
    step.example = "vesselness 1mm,2mm,3mm";
    step.argument("sigmas", &Vesselness::sigmas,
                  "The scales; a tube shows best at about 0.7 times its radius");
    step.option("method", &Vesselness::method, "The measure");
    step.option("dark", &Vesselness::dark, "Look for dark tubes on a bright ground");
    step.option("alpha", &Vesselness::alpha, "Larger values suppress plates more").within(0.001, 1000);
    step.option("beta", &Vesselness::beta, "Smaller values suppress blobs more; default 0.5, or 2 for sato")
        .within(0.001, 1000);
    step.option("gamma", &Vesselness::gamma, "For frangi, the contrast below which structure fades")
        .within(1e-18, 1e18);
    frameworks::declare_border(step);
    step.result<Numbers>("gamma", "The gamma that it has chosen");
}

Node Vesselness::lower(Graph& graph, const Node& input) const {
    if (sigmas.empty() || sigmas.size() > max_scales)
        throw ArgumentError(fmt::format("give 1 to {} sigmas", max_scales));
    if (gamma && method == Method::sato) throw ArgumentError("--gamma has no effect with --method sato");
    frameworks::require_fill(border, fill, input->info.type, false);
    const Value<Numbers> gammas = gamma || method == Method::sato
                                      ? Numbers(input->info.channels, gamma.value_or(1))
                                      : usual_gammas(*this, graph, input);
    return best_over_scales(*this, graph, input, method == Method::sato ? Measure::sato : Measure::frangi,
                            gammas);
}

void ValueText<std::vector<Length>>::read(std::vector<Length>& value, std::string_view text,
                                          const Catalogue& /*from*/) {
    value.clear();
    for (const std::string_view word : text::split(text, ',')) value.push_back(Length::parse(word));
}

std::vector<std::string> ValueText<std::vector<Length>>::write(const std::vector<Length>& value) {
    std::string word;
    for (const Length& length : value) word += (word.empty() ? "" : ",") + to_string(length);
    return {word};
}

}  // namespace volfilter
