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

enum class FloatBins : std::uint32_t { coarse = 256, fine = 65536 };

/// For each channel, the number that `choose` finds in its histogram.
Value<Numbers> from_histogram(Graph& graph, const Node& input,
                              std::function<double(const LevelCounts&)> choose,
                              FloatBins float_bins = FloatBins::coarse);

/// With no finite value, the least is infinity and the greatest its negative.
struct FiniteRange {
    double least;
    double greatest;

    bool empty() const { return least > greatest; }
};

/// One for each group.
Value<std::vector<FiniteRange>> finite_ranges(Graph& graph, const Selection& selection);

/// A step uses the very number that it reports, so that the user can repeat the run with it.
double as_reported(double value, int digits);

}  // namespace volfilter
