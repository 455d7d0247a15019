#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "filters/restoration/denoising.hpp"
#include "filters/smoothing/leaning_taps.hpp"
#include "volfilter/extend/stencil.hpp"
#include "volfilter/filters/restoration.hpp"

namespace volfilter {
namespace {

constexpr double range_per_noise = 3;
constexpr double max_bilateral_reach = 65536;
constexpr std::size_t max_bilateral_taps = 1 << 18;

/// The Gaussian along one axis, by offset. Offsets that read the same voxels are merged.
std::map<std::int64_t, double> distance_weights(double sigma, double truncate, std::int64_t side,
                                                Border border) {
    const double radius = std::ceil(truncate * sigma * (1 - frameworks::radius_slack));
    if (!(radius <= max_bilateral_reach)) {
        throw ArgumentError(fmt::format("a sigma of {:g} voxels reaches past the limit of {} voxels", sigma,
                                        max_bilateral_reach));
    }
    std::map<std::int64_t, double> weights{{0, 1}};
    for (std::int64_t offset = 1; offset <= static_cast<std::int64_t>(radius); ++offset) {
        const double weight = std::exp(-0.5 * std::pow(static_cast<double>(offset) / sigma, 2));
        weights[fold_offset(offset, side, border)] += weight;
        weights[fold_offset(-offset, side, border)] += weight;
    }
    return weights;
}

frameworks::Tap tap_at(const Index& offset, double weight) {
    const Int3 at = to_int3(offset);
    return {at[0], at[1], at[2], static_cast<float>(std::log2(weight))};
}

std::vector<frameworks::Tap> taps_of_box(const Vec3<double>& sigma, double truncate, const Extent& volume,
                                         Border border) {
    Vec3<std::map<std::int64_t, double>> weights;
    for (int axis = 0; axis < 3; ++axis)
        weights[axis] = distance_weights(sigma[axis], truncate, volume[axis], border);
    if (weights.x.size() * weights.y.size() * weights.z.size() > max_bilateral_taps) {
        throw ArgumentError(
            fmt::format("a window of {}x{}x{} is past the limit of {} voxels; give a smaller sigma",
                        weights.x.size(), weights.y.size(), weights.z.size(), max_bilateral_taps));
    }
    std::vector<frameworks::Tap> taps;
    for (const auto& [z, along_z] : weights.z) {
        for (const auto& [y, along_y] : weights.y) {
            for (const auto& [x, along_x] : weights.x)
                taps.push_back(tap_at({x, y, z}, along_x * along_y * along_z));
        }
    }
    return taps;
}

/// The ball around a box of that reach, as no box of a sheared grid is upright.
std::vector<frameworks::Tap> taps_of_ball(const Spread& spread, double truncate, const Extent& volume,
                                          Border border) {
    const leaning::Taps all = leaning::gaussian(spread.covariance(), std::numbers::sqrt3 * truncate);
    const double centre = std::ranges::max(all.weights);
    std::vector<frameworks::Tap> taps;
    for (std::size_t i = 0; i < all.offsets.size(); ++i) {
        Index offset;
        for (int axis = 0; axis < 3; ++axis)
            offset[axis] = fold_offset(all.offsets[i][axis], volume[axis], border);
        taps.push_back(tap_at(offset, all.weights[i] / centre));
    }
    return taps;
}

}  // namespace

void Bilateral::declare(Declaration<Bilateral>& step) {
    step.name = "bilateral";
    step.family = "Restoration";
    step.summary = "Smoothing that keeps edges";
    step.definition =
        "As Tomasi and Manduchi (1998) and ITK define it: the mean of a box that reaches ceil(truncate * "
        "sigma) voxels along each axis, weighted by exp(-distance^2 / 2 sigma^2) * exp(-difference^2 / 2 "
        "range^2). An axis that is one voxel long is left alone, and the box may hold 262,144 voxels. On a "
        "sheared grid, a physical sigma takes the ball of sqrt(3) * truncate * sigma in the world instead. "
        "Keeps "
        "the type, rounded to nearest. Before rounding it is within 1e-4 of the input's largest magnitude of "
        "the exact result.";
    step.effect = {Effect::Values::averaged, Effect::Anatomy::stays};
    step.example = "bilateral 1mm --range 20";
    step.argument("sigma", &Bilateral::sigma,
                  "The standard deviation in space; 0 on an axis leaves that axis alone");
    step.option(
            "range", &Bilateral::range,
            fmt::format("The standard deviation in value; {} times the noise by default", range_per_noise))
        .within(0, denoising::max_level);
    denoising::declare_noise(step);
    step.option("truncate", &Bilateral::truncate, "The reach, in standard deviations").within(0.1, 100);
    frameworks::declare_border(step);
}

Node Bilateral::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    const VolumeInfo result = denoising::result_for(info, border, fill);
    const Spread spread(sigma, info, Border::nearest);
    std::vector<frameworks::Tap> taps = spread.leans()
                                            ? taps_of_ball(spread, truncate, info.extent, border)
                                            : taps_of_box(spread.sigma, truncate, info.extent, border);
    Extent reach;
    for (const frameworks::Tap& tap : taps) {
        const Index offset{tap.x, tap.y, tap.z};
        for (int axis = 0; axis < 3; ++axis) reach[axis] = std::max(reach[axis], std::abs(offset[axis]));
    }

    struct Parameters {
        float scale;
        std::int32_t tap_count;
    };
    const auto count = static_cast<std::int32_t>(taps.size());
    const denoising::Level level(graph, input, "bilateral", "--range", range, noise, range_per_noise);
    frameworks::Stencil stencil{.source = frameworks::embedded("restoration/bilateral.cl"),
                                .reach = reach,
                                .border = border,
                                .fill = fill,
                                .cost = 8.0 * count,
                                .values = {level.value()},
                                .taps = [taps = std::move(taps)] { return taps; },
                                .tap_count = static_cast<std::size_t>(count),
                                .checks_reach = false};
    const auto parameters = [level, count](const Launch& launch) {
        return Parameters{denoising::bounded_quotient(std::sqrt(2 * std::numbers::log2e), level.of(launch)),
                          count};
    };
    return graph.map(frameworks::stencil_stage(std::move(stencil), info.extent, parameters), {input}, result);
}

}  // namespace volfilter
