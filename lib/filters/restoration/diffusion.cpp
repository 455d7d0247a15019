#include <fmt/core.h>

#include "filters/restoration/denoising.hpp"
#include "volfilter/extend/stencil.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/restoration.hpp"

namespace volfilter {
namespace {

/// The exponential falls off much sooner.
constexpr double rational_contrast_per_noise = 1.1;
constexpr double exponential_contrast_per_noise = 2;

}  // namespace

void Diffusion::declare(Declaration<Diffusion>& step) {
    step.name = "diffusion";
    step.family = "Restoration";
    step.summary = "Perona-Malik diffusion, which smooths within regions";
    step.definition =
        "As Perona and Malik (1990). In each iteration a voxel gains t * w^2 * d * c(w * d / contrast) from "
        "each of its six neighbours, where d is their difference, w is the finest spacing over that axis's, "
        "and t = 1 / (1 + 2 * the sum of the axes' w^2). c(s) is 1 / (1 + s^2), or exp(-s^2). An axis that "
        "is one voxel long is left alone. NaN and infinities stay, and nothing flows to or from them. Keeps "
        "the type, rounded to nearest once at the end. Each iteration is within 1e-5 of the input's largest "
        "magnitude of the exact one.";
    step.effect = {Effect::Values::averaged, Effect::Anatomy::stays};
    step.example = "diffusion --iterations 10";
    step.option(
            "contrast", &Diffusion::contrast,
            fmt::format("The difference above which an edge is kept; {} times the noise by default, or {} "
                        "times for the exponential",
                        rational_contrast_per_noise, exponential_contrast_per_noise))
        .within(0, denoising::max_level);
    denoising::declare_noise(step);
    step.option("iterations", &Diffusion::iterations, "More smooth further")
        .within(1, denoising::max_iterations);
    step.option("conduction", &Diffusion::conduction, "How the flow falls off at an edge");
    frameworks::declare_border(step);
    denoising::declare_tolerance(step);
}

Node Diffusion::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    const VolumeInfo result = denoising::result_for(info, border, fill);
    const bool rational = conduction == Conduction::rational;
    const denoising::Level level(graph, input, "diffusion", "--contrast", contrast, noise,
                                 rational ? rational_contrast_per_noise : exponential_contrast_per_noise);
    const Vec3<double> w = denoising::closeness(info);
    const double time_step = 1 / (1 + 2 * (w.x * w.x + w.y * w.y + w.z * w.z));

    struct Parameters {
        std::array<float, 3> scale;
        std::array<float, 3> rate;
    };
    const auto parameters = [=](const Launch& launch) {
        Parameters all{};
        for (int axis = 0; axis < 3; ++axis) {
            all.scale.at(axis) = denoising::bounded_quotient(w[axis], level.of(launch));
            all.rate.at(axis) = static_cast<float>(time_step * w[axis] * w[axis]);
        }
        return all;
    };
    const frameworks::Stencil::Batch batch{4, info.extent.z == 1 ? 1 : 2};
    const frameworks::Stencil stencil{
        .source = frameworks::embedded("restoration/diffusion.cl", rational ? "" : "-DEXPONENTIAL"),
        .reach = {1, 1, 1},
        .border = border,
        .fill = fill,
        .cost = 50,
        .cpu_batch = batch,
        .gpu_batch = batch,
        .values = {level.value()},
        .checks_reach = false};
    const auto stage = frameworks::stencil_stage(stencil, info.extent, parameters);
    const VolumeInfo state = denoising::state_for(info, info.extent);
    const auto iterate = [&](const Node& before) { return graph.map(stage, {before}, state); };
    // The last of a fixed number rounds its result itself, which saves a trip through memory.
    if (!tolerance) return graph.map(stage, {graph.repeat(input, iterations - 1, iterate)}, result);

    const auto has_converged = [&](const Node& before, const Node& after) {
        return denoising::differ_little(graph, before, after, *tolerance);
    };
    const Node floats = frameworks::voxelwise(graph, input, input, PixelType::float32);
    return frameworks::voxelwise(graph, graph.repeat(floats, iterations, iterate, has_converged), input,
                                 info.type);
}

}  // namespace volfilter
