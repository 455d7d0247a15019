#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "filters/measurement/histogram.hpp"

namespace volfilter {

/// Of one group of a selection.
struct Percentiles {
    /// The voxels that are not NaN.
    std::uint64_t count = 0;
    /// As `numpy.nanpercentile` gives them in double precision, but an infinity where that interpolates
    /// between one and a finite value. NaN if `count` is 0.
    std::vector<double> values;
};

using PercentileHandler = std::function<void(std::int64_t group, const Percentiles&, Messages&)>;

/// Adds the passes that find `percents`, each from 0 to 100, after which `handler` is called for each group
/// in turn: one pass for 8 and 16 bits and three for 32 or, in little memory, one for each byte. Gives the
/// reduction for stages to rely on. `companion` shares the last pass, and finishes after the handler.
const Reduction* add_percentiles(Graph& graph, const Selection& selection, std::vector<double> percents,
                                 PercentileHandler handler, Purpose purpose,
                                 const std::shared_ptr<Reduction>& companion = {});

}  // namespace volfilter
