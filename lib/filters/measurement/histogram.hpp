#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "filters/measurement/selection.hpp"

namespace volfilter {

/// The finite values of one channel, pooled over time.
///
/// Integers have a bin for each value, or for each few if they span more than 65,536. Floats have equal
/// bins from the least to the greatest, as `numpy.histogram` makes them.
struct LevelCounts {
    std::vector<std::uint64_t> counts;
    /// The value that stands for each bin: the greatest integer in it, or the middle of a bin of floats.
    std::vector<double> levels;
};

using HistogramHandler = std::function<void(std::int64_t channel, const LevelCounts&, Messages&)>;

enum class FloatBins : std::uint32_t { coarse = 256, fine = 65536 };

/// Adds the passes that count `input`, after which `handler` is called for each channel in turn.
void add_histogram(Graph& graph, const Node& input, HistogramHandler handler,
                   FloatBins float_bins = FloatBins::coarse);

enum class Purpose {
    reports,        ///< the passes always run
    serves_stages,  ///< they run only if a stage relies on them
};

using RangeHandler = std::function<void(std::int64_t group, double least, double greatest, Messages&)>;

/// Adds the pass that finds the least and the greatest finite value of each group; with none, the least is
/// the greater. Gives the reduction for stages to rely on.
const Reduction* add_finite_range(Graph& graph, const Selection& selection, RangeHandler handler,
                                  Purpose purpose);

}  // namespace volfilter
