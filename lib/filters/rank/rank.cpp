#include "filters/rank/rank.hpp"

#include <algorithm>

#include "frameworks/march.hpp"
#include "frameworks/tile.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter {
namespace {

/// For a box of 8-bit voxels, whose face has a count that fits 16 bits.
frameworks::TileKernel histogram_kernel(const frameworks::Window& window, std::uint32_t rank) {
    return {.file = "rank/histograms.cl",
            .cost = 500 + 120.0 * static_cast<double>(2 * window.reach.z + 1),
            .rows = 17 * 32,  // a Face for each x
            .cached_bytes = std::max<std::int64_t>(40 * std::int64_t{window.listed}, 512 << 10),
            .row_overhead = 4 * window.reach.x,
            .structs = {kernel_struct<frameworks::Window::Run>("Run")},
            .rank = rank / window.weight};
}

/// Counting does the whole window's work for many voxels at once, and sliding only its face's for one.
frameworks::TileKernel sliding_kernel(const frameworks::Window& window, std::uint32_t rank, PixelType type) {
    const auto size = static_cast<std::int64_t>(size_of(type));
    return {.file = "rank/sliding.cl",
            .cost = 2000 + 70.0 * static_cast<double>(window.runs.size()),
            .buffers = 1 + 12 / size,  // for the order, the places, the set and the runs' ends
            .cached_bytes = size * std::max<std::int64_t>(40 * std::int64_t{window.listed}, 16 << 10),
            .row_overhead = 16 + 4 * window.reach.x,  // each row begins with a whole window
            .entries = static_cast<std::int32_t>(window.runs.size()),
            .structs = {kernel_struct<frameworks::Window::Run>("Run")},
            .rank = rank / window.weight};
}

/// A GPU's 3x3x3 median.
frameworks::Candidate marching_median(Border border, double fill) {
    struct Parameters {
        std::int32_t unused = 0;
    };
    const frameworks::March march{.source = frameworks::embedded("rank/median_march.cl"),
                                  .halo = {1, 1, 1},
                                  .lead = {1, 1, 1},
                                  .lag = 1,
                                  .planes = 3,
                                  .state_per_row = 19,
                                  .most_rows = 3,
                                  .pairs = true,
                                  .border = border,
                                  .fill = fill};
    return frameworks::marching(march, Parameters{}, 60);
}

/// A GPU's rank in a window that reaches no further than this.
constexpr std::int64_t marching_reach = 2;

frameworks::Candidate marching_rank(const frameworks::Window& window, std::uint32_t rank, PixelType type,
                                    double fill) {
    constexpr std::int64_t side = 2 * marching_reach + 1;
    /// As in select_march.cl.
    struct Parameters {
        std::array<std::uint32_t, side> window;
        std::uint32_t rank;
    } parameters{{}, rank / window.weight};
    for (const frameworks::Window::Row& row : window.whole_rows) {
        for (std::int64_t x = row.first; x <= row.last; ++x) {
            parameters.window.at(marching_reach + row.y) |=
                1U << ((window.reach.z - row.z) * side + marching_reach - x);
        }
    }
    const auto bits = static_cast<std::int64_t>(8 * size_of(type));
    const frameworks::March march{.source = frameworks::embedded("rank/select_march.cl"),
                                  .halo = {marching_reach, marching_reach, marching_reach},
                                  .lead = {marching_reach, marching_reach, window.reach.z},
                                  .lag = window.reach.z,
                                  .planes = bits / 4,
                                  .state_per_row = bits,
                                  .state = (side - 1) * bits,
                                  .border = window.border,
                                  .fill = fill};
    return frameworks::marching(march, parameters, 20.0 * static_cast<double>(bits));
}

}  // namespace

Node rank_filter(Graph& graph, const Node& input, const frameworks::Window& window, std::uint32_t rank,
                 double fill) {
    const VolumeInfo& info = input->info;
    frameworks::require_fill(window.border, fill, info.type, true);
    if (window.size == 1) return input;

    const double passes = 8.0 * static_cast<double>(size_of(info.type)) + 1;
    std::vector<frameworks::Candidate> kernels;
    const auto offer_window = [&](frameworks::WindowKernel kernel) {
        kernels.push_back({frameworks::window_stage(info, window, fill, std::move(kernel))});
    };
    offer_window({"rank/select.cl", "", 2 * passes * window.listed, rank});
    const Extent sides = window.reach + window.reach + Extent{1, 1, 1};
    const bool is_box = window.is_even_box && window.listed == voxel_count(sides);
    if (is_box && window.weight == 1 && sides.y >= 3 && sides.x * sides.y <= 255)
        offer_window({"rank/select.cl", "-DBOX", passes * window.listed, rank});
    const bool box_median = is_box && rank == window.size / 2;
    const bool of_27 = box_median && sides == Extent{3, 3, 3};
    const bool of_9 = box_median && sides == Extent{3, 3, 1};
    if (of_27) {
        offer_window({"rank/median_small.cl", "", 120, 0});
    } else if (of_9) {
        offer_window({"rank/median_small.cl", "-DFLAT", 20, 0});
    }
    const auto offer = [&](frameworks::TileKernel other) {
        kernels.push_back({frameworks::tile_stage(info, window.reach, window.border, fill, std::move(other)),
                           &Target::uses_cpu_schedule});
    };
    // A set has each voxel once, and the sliding kernel counts a tile's voxels in 32 bits.
    if (window.weight > 0 && window.reach.x > 0 && window.listed < 1 << 24)
        offer(sliding_kernel(window, rank, info.type));
    if (is_box && size_of(info.type) == 1 && sides.y * sides.z < 1 << 16)
        offer(histogram_kernel(window, rank));
    if (of_27) {
        kernels.push_back(marching_median(window.border, fill));
    } else if (!of_9 && !window.leans && window.weight > 0 &&
               std::max({window.reach.x, window.reach.y, window.reach.z}) <= marching_reach) {
        kernels.push_back(marching_rank(window, rank, info.type, fill));
    }
    return graph.map(frameworks::cheapest_of(std::move(kernels)), {input}, info);
}

}  // namespace volfilter
