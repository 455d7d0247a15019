#include <fmt/core.h>

#include "filters/restoration/denoising.hpp"
#include "frameworks/stencil.hpp"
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
}

Node Diffusion::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    const VolumeInfo result = denoising::result_for(graph, "diffusion", info, border, fill);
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
    const frameworks::Stencil::Block block{4, info.extent.z == 1 ? 1 : 2};
    const frameworks::Stencil stencil{.file = "restoration/diffusion.cl",
                                      .volume = info.extent,
                                      .reach = {1, 1, 1},
                                      .border = border,
                                      .fill = fill,
                                      .cost = 50,
                                      .options = rational ? "" : "-DEXPONENTIAL",
                                      .cpu_block = block,
                                      .gpu_block = block};
    const auto iteration = frameworks::stencil_stage(stencil, parameters);

    Node node = input;
    for (int i = 1; i < iterations; ++i)
        node = graph.map(iteration, {node}, denoising::state_for(info, info.extent));
    return graph.map(iteration, {node}, result);
}

}  // namespace volfilter
