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
    /// Those may have been rounded, if they are 64-bit integers.
    long double exact_least = least;
    long double exact_greatest = greatest;

    bool empty() const { return least > greatest; }
};

/// One for each group.
Value<std::vector<FiniteRange>> finite_ranges(Graph& graph, const Selection& selection);

/// Finds a value's place among bins of equal width, as NumPy does: it guesses, and then asks the edges.
template <class Edge>
class BinFinder {
public:
    BinFinder(std::size_t count, Edge edge)
        : last_(count - 1),
          edge_(edge),
          low_(edge(0)),
          scale_(static_cast<double>(count) / (edge(count) - low_)) {}

    /// The value lies within the edges.
    std::size_t operator()(double value) const {
        const double guess = (value - low_) * scale_;
        std::size_t bin =
            guess >= 0 && guess < static_cast<double>(last_) ? static_cast<std::int32_t>(guess) : last_;
        while (bin > 0 && value < edge_(bin)) --bin;
        while (bin < last_ && value >= edge_(bin + 1)) ++bin;
        return bin;
    }

private:
    std::size_t last_;
    Edge edge_;
    double low_;
    double scale_;
};

/// A step uses the very number that it reports, so that the user can repeat the run with it.
double as_reported(double value, int digits);

}  // namespace volfilter
