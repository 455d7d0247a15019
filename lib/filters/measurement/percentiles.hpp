#pragma once

#include <cstdint>
#include <vector>

#include "filters/measurement/tally_reduction.hpp"

namespace volfilter {

/// Such as "p50". Throws unless each is a percentile, and is named once.
std::vector<std::string> percentile_columns(const std::vector<double>& percents);
/// Where a percentile lies among `count` sorted values.
double place_of_percent(double percent, std::uint64_t count);
/// From the nearer end, as NumPy does.
double interpolated(double low, double high, double fraction);

/// Of one group of a selection.
struct Percentiles {
    /// The voxels that are not NaN.
    std::uint64_t count = 0;
    /// As `numpy.nanpercentile` gives them in double precision, but an infinity where that interpolates
    /// between one and a finite value. NaN if `count` is 0.
    std::vector<double> values;
};

/// `percents`, each from 0 to 100, for each group. They take one pass for 8 and 16 bits and three for 32, six
/// for 64 or, in little memory, one for each byte. `companion` shares the last pass, and has finished when
/// they are known.
Value<std::vector<Percentiles>> percentiles_of(Graph& graph, const Selection& selection,
                                               std::vector<double> percents,
                                               const std::shared_ptr<TallyReduction>& companion = {});

}  // namespace volfilter
