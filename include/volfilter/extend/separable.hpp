#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "volfilter/border.hpp"
#include "volfilter/extend/graph.hpp"

#pragma GCC visibility push(default)
namespace volfilter::frameworks {

/// For each axis, an odd number of weights: the first for the lowest position, the middle one for the voxel.
/// An axis with none is left alone.
using SeparableTaps = std::array<std::vector<double>, 3>;

/// Correlates along x, y and z in turn, in float, multiplies by `scale`, and rounds once at the end. The taps
/// are known from the start, though they may follow from arguments.
Node separable(Graph& graph, const Node& input, const Value<SeparableTaps>& taps, Border border, double fill,
               const VolumeInfo& output, float scale = 1);

/// Several separable filters that are combined voxel by voxel, and never stored.
struct SeparableBank {
    /// It includes <frameworks/separable.cl>.
    KernelSource source;
    /// All have the same lengths, and are known from the start.
    Value<std::vector<SeparableTaps>> sets;
    int terms = 1;
    /// Asked at each launch.
    std::function<std::array<float, 8>(std::int64_t channel)> parameters = [](std::int64_t) {
        return std::array<float, 8>{};
    };
    /// What those read.
    std::vector<AnyValue> values{};
};

/// Gives float32.
Node separable(Graph& graph, const Node& input, SeparableBank bank, Border border, double fill);

}  // namespace volfilter::frameworks
#pragma GCC visibility pop
