#pragma once

#include <optional>
#include <vector>

#include "filters/motion/follower.hpp"
#include "volfilter/extend/graph.hpp"

namespace volfilter::motion {

/// What was found for one time point.
struct Position {
    /// From a point of the reference to the same tissue in this frame, in RAS millimetres. Where nothing
    /// matched, it is that of the frame before.
    Affine matrix = Geometry{}.affine;
    double correlation = 1;
    bool is_matched = true;
};

/// What to track. The volumes have one channel and a native type, and lie on one grid.
struct Tracking {
    Node series;
    /// If null, the reference is a time point of the series.
    Node reference{};
    std::int64_t reference_time = 0;
    /// Whether each frame that matches is the reference for the next.
    bool follows = false;
    /// Null, or weights from 0 to 1.
    Node mask{};
    bool turns = true;
    Contrast contrast = Contrast::unknown;
    bool keeps_unmatched = false;
};

/// Reads the series at once, a few frames at a time. Throws VolumeError for a frame that matches nowhere,
/// unless those are kept.
std::vector<Position> track(Graph& graph, const Tracking& tracking);

}  // namespace volfilter::motion
