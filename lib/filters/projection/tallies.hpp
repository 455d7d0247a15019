#pragma once

#include "volfilter/filters/projection.hpp"

namespace volfilter {

/// What a projection keeps of each line, in double precision, which OpenCL 1.2 does not promise.
enum class LineStatistic { greatest, least, sum, mean, deviation };

/// Goes through `input` once, and takes each line's values in their order, so that no cut into bricks changes
/// a bit. The outcome is divided by `divisor`. The tallies are in memory if there is room, else in a scratch
/// file.
Node tally_lines(Graph& graph, const Node& input, Project::Axis axis, LineStatistic statistic, double divisor,
                 VolumeInfo result);

}  // namespace volfilter
