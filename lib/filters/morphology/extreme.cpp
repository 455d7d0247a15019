#include "filters/morphology/extreme.hpp"

#include <algorithm>

#include "filters/morphology/marching.hpp"
#include "filters/morphology/wide_extreme.hpp"
#include "frameworks/box.hpp"
#include "frameworks/wide/codes.hpp"
#include "frameworks/window.hpp"

namespace volfilter {
namespace {

/// `Entry` in ball.cl.
struct BallRow {
    std::int32_t x, y, z;
    std::int32_t half_width;
};

frameworks::TileKernel ball_kernel(const frameworks::Window& window) {
    std::vector<BallRow> rows;
    for (const auto& [y, z, first, last] : window.whole_rows) {
        // An even number of voxels has no middle, and takes two rows that overlap.
        const std::int32_t half = (last - first) / 2;
        const std::int32_t within = std::min(half, static_cast<std::int32_t>(window.reach.x));
        rows.push_back({first + half, y, z, within});
        if (first + half != last - half) rows.push_back({last - half, y, z, within});
    }
    // Of rows that have been folded onto one another, the widest is enough.
    const auto place = [](const BallRow& row) { return std::tuple(row.z, row.y, row.x); };
    std::ranges::sort(rows, std::greater{},
                      [&](const BallRow& row) { return std::pair(place(row), row.half_width); });
    const auto same_place = [&](const BallRow& a, const BallRow& b) { return place(a) == place(b); };
    rows.erase(std::unique(rows.begin(), rows.end(), same_place), rows.end());
    std::ranges::stable_sort(rows, std::greater{}, &BallRow::half_width);
    return {.file = "morphology/ball.cl",
            .options = std::ranges::any_of(rows, &BallRow::x) ? "-DLEANS_ALONG_X " : "",
            .cost = static_cast<double>(20 + 2 * std::ssize(rows) + 4 * window.reach.x),
            .slices = 2,
            .cached_bytes = 256 << 10,
            .table = to_table(rows),
            .entries = static_cast<std::int32_t>(rows.size()),
            .structs = {kernel_struct<BallRow>("Entry")}};
}

}  // namespace

Node Extreme::find(Graph& graph, const Node& input, bool is_least) const {
    const VolumeInfo& info = input->info;
    if (!is_native(info.type)) {
        if (Node found = extreme_without_codes(graph, input, *this, is_least)) return found;
        const frameworks::wide::Codes codes(graph, {input}, fill);
        return codes.decoded(graph, Extreme{footprint, border, codes.fill()}.find(graph, codes[0], is_least));
    }
    const MarchingExtreme on_gpu{is_least, border, fill};
    const auto cheapest = [&](const Extent& reach, frameworks::TileKernel kernel,
                              const std::optional<frameworks::Candidate>& marching) {
        kernel.options += is_least ? "-DEXTREME=VECTOR_MIN" : "-DEXTREME=VECTOR_MAX";
        kernel.cost *= static_cast<double>(size_of(info.type)) / 4;  // a vector holds more of a narrow type
        std::vector<frameworks::Candidate> kernels{
            {frameworks::tile_stage(info, reach, border, fill, std::move(kernel))}};
        if (marching) kernels.push_back(*marching);
        return frameworks::cheapest_of(std::move(kernels));
    };
    // Around its own voxel, a longer reach would meet no other values.
    const auto within_side = [&](std::int64_t reach, std::int64_t side) {
        return std::min(reach, border == Border::constant ? side : side - 1);
    };

    Extent reach = footprint.reach(frameworks::max_box_radius, info.extent);
    if (footprint.shape == Shape::ball) {
        frameworks::Window window(footprint, border, info.extent);
        if (!window.is_even_box) {
            if (!footprint.leans_along_x()) window.reach.x = within_side(window.reach.x, info.extent.x);
            const auto stage =
                cheapest(window.reach, ball_kernel(window),
                         window.leans ? std::nullopt : on_gpu.ball(footprint.radius, info.extent));
            return graph.map(stage, {input}, info);
        }
    }
    for (int axis = 0; axis < 3; ++axis) reach[axis] = within_side(reach[axis], info.extent[axis]);
    Node node = input;
    for (const Extent& part : frameworks::box_parts(reach)) {
        const auto stage =
            cheapest(part, frameworks::box_kernel("morphology/box.cl", part, 1), on_gpu.box(part));
        node = graph.map(stage, {node}, info);
    }
    return node;
}

}  // namespace volfilter
