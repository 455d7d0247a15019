#include "frameworks/separable.hpp"

#include <algorithm>

#include "frameworks/common.hpp"
#include "frameworks/separable_stage.hpp"

namespace volfilter::frameworks {
namespace {

/// Adds up the taps that read the same voxel wherever the window stands.
std::vector<double> folded(const std::vector<double>& taps, std::int64_t side, Border border) {
    const std::int64_t radius = std::ssize(taps) / 2;
    std::int64_t reach = 0;
    for (std::int64_t offset = 1; offset <= radius; ++offset) {
        reach = std::max(reach, std::abs(fold_offset(offset, side, border)));
    }
    std::vector<double> sums(2 * reach + 1);
    for (std::int64_t offset = -radius; offset <= radius; ++offset) {
        sums[reach + fold_offset(offset, side, border)] += taps[radius + offset];
    }
    return sums;
}

}  // namespace

Node separable(Graph& graph, const Node& input, const SeparableTaps& taps, Border border, double fill,
               const VolumeInfo& output, float scale) {
    // Neighbouring axes of small radius share a stage. The cut depends on nothing but the radii, so that it
    // is the same on every device.
    const SeparableTaps identity{{{1}, {1}, {1}}};
    std::vector<SeparableTaps> groups;
    bool last_is_small = false;
    for (int axis = 0; axis < 3; ++axis) {
        std::vector<double> own = folded(taps[axis], output.extent[axis], border);
        if (own.size() == 1 && static_cast<float>(own[0]) == 1) continue;
        const bool small = std::ssize(own) / 2 <= max_tiled_radius;
        if (!small || !last_is_small) groups.push_back(identity);
        groups.back()[axis] = std::move(own);
        last_is_small = small;
    }
    if (groups.empty()) groups.push_back(identity);

    Node node = input;
    for (const SeparableTaps& group : groups) {
        const bool last = &group == &groups.back();
        const auto parameters = [factor = last ? scale : 1](std::int64_t) {
            return std::array<float, 8>{factor};
        };
        node = graph.map(separable_stage({plain_separable_file, {group}, 1, parameters}, border, fill,
                                         output.extent, last ? smoothed_mask_warning : ""),
                         {node}, last ? output : with_values(output, PixelType::float32));
    }
    return node;
}

Node separable(Graph& graph, const Node& input, SeparableBank bank, Border border, double fill) {
    const VolumeInfo& info = input->info;
    for (SeparableTaps& set : bank.sets) {
        for (int axis = 0; axis < 3; ++axis) set[axis] = folded(set[axis], info.extent[axis], border);
    }
    return graph.map(separable_stage(std::move(bank), border, fill, info.extent), {input},
                     with_values(info, PixelType::float32));
}

}  // namespace volfilter::frameworks
