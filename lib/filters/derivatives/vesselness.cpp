#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "core/text.hpp"
#include "filters/measurement/histogram.hpp"
#include "filters/smoothing/round_gaussian.hpp"
#include "filters/smoothing/taps.hpp"
#include "frameworks/float_range.hpp"
#include "volfilter/extend/components.hpp"
#include "volfilter/extend/stencil.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/derivatives.hpp"

namespace volfilter {
namespace {

constexpr std::size_t max_scales = 64;

/// The first parameter of tubes.cl.
enum class Measure { squared_norm, frangi, sato };

/// What a square is multiplied by, in the power of 2 that is a Gaussian of this width.
float falloff(double width) {
    return static_cast<float>(std::max(-0.5 * std::numbers::log2e / (width * width), -1e38));
}

/// Those of tubes.cl, for a channel.
using Combining = std::function<std::array<float, 8>(std::int64_t)>;

/// Each derivative is multiplied by its sigma, so that scales can be compared, and halved for tubes.cl.
constexpr double per_order = 0.5;

Node by_separable_filters(const Vesselness& filter, Graph& graph, const Node& input,
                          const Vec3<double>& sigma, const Combining& parameters, const AnyValue& read) {
    auto sets = derivative_taps(sigma);
    for (int order = 1; order < 3; ++order) {
        for (int axis = 0; axis < 3; ++axis) {
            for (double& tap : sets[order][axis]) tap *= std::pow(per_order * sigma[axis], order);
        }
    }
    return frameworks::separable(graph, input,
                                 {frameworks::embedded("derivatives/vesselness.cl"),
                                  std::vector(sets.begin(), sets.end()),
                                  6,
                                  parameters,
                                  {read}},
                                 filter.border, filter.fill);
}

Node on_sheared_grid(const Vesselness& filter, Graph& graph, const Node& input, const Spread& spread,
                     const Combining& parameters, const AnyValue& read) {
    Matrix3 along = upright_directions(spread.metric);
    for (Vec3<double>& direction : along) {
        for (int axis = 0; axis < 3; ++axis) direction[axis] *= per_order * spread.sigma[axis];
    }
    const RoundGaussian gaussian(graph, input, spread, filter.border, filter.fill);
    std::vector<Node> entries;
    for (const auto& [a, b] : {std::pair{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}})
        entries.push_back(gaussian.derivative({along[a], along[b]}));
    const frameworks::Stencil stencil{.source = frameworks::embedded("derivatives/vesselness_of_hessian.cl"),
                                      .cost = 200,
                                      .input_components = 6,
                                      .values = {read},
                                      .checks_reach = false};
    const auto of_launch = [parameters](const Launch& launch) { return parameters(launch.channel); };
    return graph.map(frameworks::stencil_stage(stencil, input->info.extent, of_launch),
                     {frameworks::as_components(graph, entries)}, entries[0]->info);
}

/// The greatest measure over the scales. A norm is multiplied by its gamma's normaliser before it is squared.
Node best_over_scales(const Vesselness& filter, Graph& graph, const Node& input, Measure measure,
                      const Value<Numbers>& gammas) {
    Node best;
    for (const Length& length : filter.sigmas) {
        const Spread spread(length, input->info, Border::nearest);  // an image has no third axis
        int axes = 0;
        for (int axis = 0; axis < 3; ++axis) axes += spread.sigma[axis] > 0 ? 1 : 0;
        if (axes < 2)
            throw ArgumentError("tubes need a sigma above 0, and more than one voxel, on two axes or more");

        const std::array<float, 8> fixed{static_cast<float>(measure), axes == 2 ? 1.0F : 0,
                                         filter.dark ? -1.0F : 1, falloff(filter.alpha),
                                         falloff(filter.beta.value_or(measure == Measure::sato ? 2 : 0.5))};
        const auto parameters = [fixed, gammas](std::int64_t channel) {
            const double unit = frameworks::normaliser((*gammas)[channel]);
            std::array all = fixed;
            all[5] = falloff((*gammas)[channel] * unit);
            all[6] = static_cast<float>(unit);
            return all;
        };
        const Node own = spread.leans()
                             ? on_sheared_grid(filter, graph, input, spread, parameters, gammas)
                             : by_separable_filters(filter, graph, input, spread.sigma, parameters, gammas);
        best = best ? frameworks::voxelwise(graph, frameworks::Expression::max(best, own), own,
                                            PixelType::float32)
                    : own;
    }
    return best;
}

/// Half of the greatest norm of a Hessian in each channel.
Value<Numbers> usual_gammas(const Vesselness& filter, Graph& graph, const Node& input) {
    const auto magnitudes_of = [](const std::vector<FiniteRange>& channels) {
        Numbers all;
        for (const FiniteRange& range : channels)
            all.push_back(range.empty() ? 0 : std::max(-range.least, range.greatest));
        return all;
    };
    const Value<Numbers> magnitudes = graph.derive(magnitudes_of, finite_ranges(graph, input));
    const Node squares = best_over_scales(filter, graph, input, Measure::squared_norm, magnitudes);
    const auto choose = [](const Numbers& largest, const std::vector<FiniteRange>& squared_norms) {
        Numbers gammas(largest.size());
        for (std::size_t i = 0; i < gammas.size(); ++i) {
            const double norm =
                std::sqrt(std::max(squared_norms[i].greatest, 0.0)) / frameworks::normaliser(largest[i]);
            // The Hessian of a constant is rounding error, which must not be taken for the contrast.
            gammas[i] = as_reported(std::max(norm / 2, 1e-5 * largest[i]), 6);
        }
        return gammas;
    };
    Value<Numbers> gammas = graph.derive(choose, magnitudes, finite_ranges(graph, squares));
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
        "In one slice, or with a sigma of 0 on one axis, tubes are lines in a plane. A physical sigma gives "
        "the Hessian in the world, on a sheared grid too. Gives float32, within "
        "0.002 of the measure's range. Unless gamma is given, it is half of the greatest norm of a Hessian "
        "in the channel, or 1e-5 of its largest magnitude if that is more, and is reported.";
    step.effect = {Effect::Values::derived, Effect::Anatomy::stays};
    step.example = "vesselness 1mm,2mm,3mm";
    step.method_sizes = {"1vox", "5vox"};
    step.argument("sigmas", &Vesselness::sigmas,
                  "The scales; a tube shows best at about 0.7 times its radius");
    step.option("method", &Vesselness::method, "The measure");
    step.option("dark", &Vesselness::dark, "Look for dark tubes on a bright ground");
    step.option("alpha", &Vesselness::alpha, "Larger values suppress plates more").within(0.001, 1000);
    step.option("beta", &Vesselness::beta, "Smaller values suppress blobs more; default 0.5, or 2 for sato")
        .within(0.001, 1000);
    step.option("gamma", &Vesselness::gamma, "For frangi, the contrast below which structure fades")
        .within(1e-45, 1e39);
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
