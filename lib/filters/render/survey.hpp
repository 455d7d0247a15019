#pragma once

#include "volfilter/extend/graph.hpp"

namespace volfilter::render {

/// Where matter begins, and where it is brightest. For what is dark on a bright ground, `high` is the lower.
struct Range {
    double low = 0;
    double high = 1;
    /// Up to where there is only the ground and its noise.
    double ground = low - (high - low) / 10;
};

/// The range that shows what stands out in a volume of one channel. It comes from the histogram of at most
/// 32,768 voxels, which are spread over the volume and its time points. Only with `samples` is a texture read
/// as it is.
Value<Range> usual_range(Graph& graph, const Node& volume, bool samples);

}  // namespace volfilter::render
