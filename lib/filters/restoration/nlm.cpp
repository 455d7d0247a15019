#include <fmt/core.h>

#include <numbers>

#include "filters/restoration/denoising.hpp"
#include "frameworks/float_range.hpp"
#include "volfilter/extend/stencil.hpp"
#include "volfilter/filters/restoration.hpp"

namespace volfilter {
namespace {

constexpr std::int64_t max_search = 32;
/// A patch's sums are unrolled.
constexpr std::int64_t max_patch = 4;

double box_voxels(const Extent& reach) {
    return static_cast<double>(voxel_count(reach + reach + Extent{1, 1, 1}));
}

/// What differences are multiplied by before they are squared. Ordinary ones are spared that work.
double unit_for(double noise) {
    return noise > 1e-12 && noise < 1e12 ? 1 : frameworks::normaliser(noise);
}

}  // namespace

void NonLocalMeans::declare(Declaration<NonLocalMeans>& step) {
    step.name = "nlm";
    step.family = "Restoration";
    step.summary = "Non-local means denoising";
    step.definition =
        "As Buades, Coll and Morel (2011): the mean of the search box, in which a voxel weighs exp(-max(d - "
        "2 noise^2, 0) / (strength * noise)^2), where d is the mean squared difference between the patch "
        "around it and the patch around the centre. An axis that is one voxel long is left alone. Keeps the "
        "type, rounded to nearest. Before rounding it is within 1e-4 of the input's largest magnitude of the "
        "exact result. Voxels that differ by more than 3e38 count as infinite.";
    step.effect = {Effect::Values::averaged, Effect::Anatomy::stays};
    step.example = "nlm --search 3vox";
    denoising::declare_noise(step);
    step.option("strength", &NonLocalMeans::strength, "Higher values smooth more").within(0.1, 100);
    step.option("search", &NonLocalMeans::search,
                fmt::format("The radius of the box that is averaged, up to {} voxels", max_search));
    step.option("patch", &NonLocalMeans::patch,
                fmt::format("The radius of the boxes that are compared, up to {} voxels", max_patch));
    frameworks::declare_border(step);
}

Node NonLocalMeans::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    const VolumeInfo result = denoising::result_for(info, border, fill);
    const auto reach_of = [&](const Length& radius, std::int64_t limit) {
        return denoising::within_axes(
            frameworks::reach_of(radius.in_voxels(info.geometry), limit, info.extent), info.extent);
    };
    const Extent searched = reach_of(search, max_search);
    const Extent compared = reach_of(patch, max_patch);

    const denoising::Level level(graph, input, "nlm", "", std::nullopt, noise, 1);
    const std::int64_t depth = compared.z == 0 ? 1 : 4;
    const frameworks::Stencil stencil{
        .source = frameworks::embedded(
            "restoration/nlm.cl",
            fmt::format("-DPATCH_X={} -DPATCH_Y={} -DPATCH_Z={}", compared.x, compared.y, compared.z)),
        .reach = searched + compared,
        .border = border,
        .fill = fill,
        .cost = box_voxels(searched) * (16 + box_voxels(compared) / 4),
        .cpu_batch = {4, depth},
        .gpu_batch = {depth == 1 ? 4 : 2, depth},
        .values = {level.value()},
        .checks_reach = false,
        .options = [level](const Launch& launch) {
            return unit_for(level.of(launch)) == 1 ? "" : "-DSCALES";
        }};

    struct Parameters {
        Int3 search;
        float allowance;
        float scale;
        float unit;
        float gain;
    };
    const double per_variance = std::numbers::log2e / (strength * strength);
    const auto parameters = [=](const Launch& launch) {
        const double unit = unit_for(level.of(launch));
        const double variance = level.of(launch) * unit * level.of(launch) * unit;
        return Parameters{to_int3(searched), static_cast<float>(2 * per_variance),
                          denoising::bounded_quotient(per_variance, variance * box_voxels(compared)),
                          static_cast<float>(unit), variance == 0 ? 0.0F : 1};
    };
    return graph.map(frameworks::stencil_stage(stencil, info.extent, parameters), {input}, result);
}

}  // namespace volfilter
