#include "volfilter/extend/separable.hpp"

#include <algorithm>
#include <numeric>

#include "frameworks/mask_flags.hpp"
#include "frameworks/separable_stage.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::frameworks {
namespace {

/// Adds up the taps that read the same voxel wherever the window stands.
std::vector<double> folded(const std::vector<double>& taps, std::int64_t side, Border border) {
    if (taps.empty()) return {1};
    if (taps.size() % 2 == 0) throw ArgumentError("an axis has an odd number of taps, or none");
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

/// Neighbouring axes of small radius share a stage. The cut depends on nothing but the radii, so that it is
/// the same on every device.
std::vector<SeparableTaps> stages_of(const SeparableTaps& taps, const Extent& volume, Border border) {
    const SeparableTaps identity{{{1}, {1}, {1}}};
    std::vector<SeparableTaps> groups;
    bool last_is_small = false;
    for (int axis = 0; axis < 3; ++axis) {
        std::vector<double> own = folded(taps[axis], volume[axis], border);
        if (own.size() == 1 && static_cast<float>(own[0]) == 1) continue;
        const bool small = std::ssize(own) / 2 <= max_tiled_radius;
        if (!small || !last_is_small) groups.push_back(identity);
        groups.back()[axis] = std::move(own);
        last_is_small = small;
    }
    if (groups.empty()) groups.push_back(identity);
    return groups;
}

std::vector<std::size_t> lengths_of(const std::vector<SeparableTaps>& sets) {
    std::vector<std::size_t> lengths;
    for (const SeparableTaps& set : sets)
        lengths.insert(lengths.end(), {set[0].size(), set[1].size(), set[2].size()});
    return lengths;
}

/// What each stage finds beyond a constant border: the fill, as the stages before it have filtered it.
std::vector<float> fills_of(const std::vector<SeparableTaps>& stages, double fill) {
    std::vector<float> fills;
    for (const SeparableTaps& stage : stages) {
        fills.push_back(static_cast<float>(fill));
        for (const std::vector<double>& taps : stage) fill *= std::accumulate(taps.begin(), taps.end(), 0.0);
    }
    return fills;
}

void require_known(const AnyValue& taps) {
    if (!taps.is_known())
        throw ArgumentError("the taps of a separable filter decide its stages, so evaluate them first");
}

}  // namespace

Node separable(Graph& graph, const Node& input, const Value<SeparableTaps>& taps, Border border, double fill,
               const VolumeInfo& output, float scale) {
    if (output.extent != input->info.extent) throw ArgumentError("a separable filter keeps the extent");
    require_known(taps);
    const auto groups = graph.derive(
        [volume = output.extent, border](const SeparableTaps& all) { return stages_of(all, volume, border); },
        taps);
    graph.rely_on(graph.derive(lengths_of, groups));
    const std::vector<float> fills = graph.rely_on(
        graph.derive([fill](const std::vector<SeparableTaps>& all) { return fills_of(all, fill); }, groups));
    const PixelType shared_type = is_integer(output.type) ? output.type : input->info.type;
    Node node = input;
    for (std::size_t i = 0; i < groups.peek().size(); ++i) {
        const bool last = i + 1 == groups.peek().size();
        const auto own =
            graph.derive([i](const auto& all) { return std::vector<SeparableTaps>{all.at(i)}; }, groups);
        const auto parameters = [factor = last ? scale : 1](std::int64_t) {
            return std::array<float, 8>{factor};
        };
        node =
            graph.map(separable_stage({embedded(plain_separable_file), own, 1, parameters}, border, fills[i],
                                      output.extent, last ? smoothed_mask_warning : "", shared_type),
                      {node}, last ? output : with_values(output, PixelType::float32));
    }
    return node;
}

Node separable(Graph& graph, const Node& input, SeparableBank bank, Border border, double fill) {
    const VolumeInfo& info = input->info;
    require_known(bank.sets);
    const auto fold = [volume = info.extent, border](std::vector<SeparableTaps> sets) {
        for (SeparableTaps& set : sets) {
            for (int axis = 0; axis < 3; ++axis) set[axis] = folded(set[axis], volume[axis], border);
        }
        const auto differ = [](const SeparableTaps& a, const SeparableTaps& b) {
            return lengths_of({a}) != lengths_of({b});
        };
        if (sets.empty() || std::ranges::adjacent_find(sets, differ) != sets.end())
            throw ArgumentError("a bank has at least one set of taps, and all have the same lengths");
        return sets;
    };
    bank.sets = graph.derive(fold, bank.sets);
    graph.rely_on(graph.derive(lengths_of, bank.sets));
    return graph.map(separable_stage(std::move(bank), border, fill, info.extent), {input},
                     with_values(info, PixelType::float32));
}

}  // namespace volfilter::frameworks
