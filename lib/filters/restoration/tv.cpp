#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "filters/restoration/denoising.hpp"
#include "frameworks/float_range.hpp"
#include "frameworks/margin.hpp"
#include "volfilter/extend/stencil.hpp"
#include "volfilter/filters/restoration.hpp"

namespace volfilter {
namespace {

constexpr double weight_per_noise = 0.6;
/// The noisy value, and the dual vector.
constexpr int state_components = 4;
constexpr std::int64_t tv_margin = 16;

/// The iterations, on a volume whose opposite faces are joined or, if not `wraps`, closed. A tolerance is
/// held against what `tested` makes of it.
Node chambolle(Graph& graph, const Node& input, const denoising::Level& weight, const TotalVariation& how,
               bool wraps, const VolumeInfo& result, const std::function<Node(const Node&)>& tested) {
    const Vec3<double> w = denoising::closeness(result);
    const double step = 1 / (2 * std::max(w.x * w.x + w.y * w.y + w.z * w.z, 1.0));
    struct Parameters {
        std::array<float, 3> per_voxel;
        float step;
        float scale;
        float step_by_weight;
    };
    const auto parameters = [=](const Launch& launch) {
        const double level = weight.of(launch);
        const double scale = frameworks::normaliser(level);
        return Parameters{{static_cast<float>(w.x), static_cast<float>(w.y), static_cast<float>(w.z)},
                          level == 0 ? 0 : static_cast<float>(step),
                          static_cast<float>(scale),
                          denoising::bounded_quotient(step, level * scale)};
    };
    const auto stage = [&](int taken, int given, const char* options = "") {
        return frameworks::stencil_stage({.source = frameworks::embedded("restoration/tv.cl", options),
                                          .reach = {1, 1, 1},
                                          .border = wraps ? Border::wrap : Border::constant,
                                          .fill = std::numeric_limits<double>::quiet_NaN(),
                                          .cost = 120,
                                          .input_components = taken,
                                          .output_components = given,
                                          .values = {weight.value()},
                                          .checks_reach = false},
                                         result.extent, parameters);
    };
    const VolumeInfo floats = denoising::state_for(result, result.extent);
    const auto iteration = stage(state_components, state_components);
    const auto denoised = stage(state_components, 1);
    const auto iterate = [&](const Node& before) { return graph.map(iteration, {before}, floats); };
    if (!how.tolerance) {
        const Node first = graph.map(stage(1, state_components), {input}, floats);
        return graph.map(denoised, {graph.repeat(first, how.iterations - 1, iterate)}, result);
    }
    const auto has_converged = [&](const Node& before, const Node& after) {
        const Node earlier = tested(graph.map(denoised, {before}, floats));
        return denoising::differ_little(graph, earlier, tested(graph.map(denoised, {after}, floats)),
                                        how.tolerance.value());
    };
    const Node start = graph.map(stage(1, state_components, "-DSTARTS"), {input}, floats);
    return graph.map(denoised, {graph.repeat(start, how.iterations, iterate, has_converged)}, result);
}

}  // namespace

void TotalVariation::declare(Declaration<TotalVariation>& step) {
    step.name = "tv";
    step.family = "Restoration";
    step.summary = "Total-variation denoising, which flattens regions";
    step.definition =
        "Approaches the u that minimises sum((u - input)^2) / 2 + weight * sum(|gradient u|) by "
        "Chambolle's (2004) iterations, as skimage.restoration.denoise_tv_chambolle does with "
        "eps=0 and one more max_num_iter. Gradients are forward differences along the index axes, per finest "
        "spacing. With the "
        "border nearest or reflect there is none across the edge; mirror and constant first extend the "
        "volume by 16 voxels. An axis that is one voxel long is left alone. NaN and infinities stay, and no "
        "gradient is taken to them. Keeps the type, rounded to nearest once at the end. Before rounding it "
        "is within 1e-4 of the input's largest magnitude of the exact result.";
    step.effect = {Effect::Values::averaged, Effect::Anatomy::stays};
    step.example = "tv --weight 10";
    step.option("weight", &TotalVariation::weight,
                fmt::format("Higher values flatten more; {} times the noise by default", weight_per_noise))
        .within(0, denoising::max_level);
    denoising::declare_noise(step);
    step.option("iterations", &TotalVariation::iterations,
                "More come closer to the minimum; high weights need more")
        .within(1, denoising::max_iterations);
    frameworks::declare_border(step);
    denoising::declare_tolerance(step);
}

Node TotalVariation::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    const VolumeInfo result = denoising::result_for(info, border, fill);
    const denoising::Level level(graph, input, "tv", "--weight", weight, noise, weight_per_noise);
    if (border != Border::mirror && border != Border::constant)
        return chambolle(graph, input, level, *this, border == Border::wrap, result, std::identity());

    const Extent margin = denoising::within_axes({tv_margin, tv_margin, tv_margin}, info.extent);
    const Node wide = frameworks::with_margin(graph, input, margin, border, fill);
    const auto inside = [&](const Node& all) {
        return frameworks::without_margin(graph, all, denoising::state_for(info, info.extent));
    };
    return frameworks::without_margin(graph, chambolle(graph, wide, level, *this, false, wide->info, inside),
                                      result);
}

}  // namespace volfilter
