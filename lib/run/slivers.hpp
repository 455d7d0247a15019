#pragma once

#include <functional>

#include "volfilter/extend/stage.hpp"

namespace volfilter {

/// Cuts one stage's launches so short that a frame hardly notices the one before it. The table of costs is
/// too rough for that, so it goes by the clock, which no result depends on.
class Slivers {
public:
    /// Covers `launch` with calls of `run`, which returns when its work has ended, and gives way before each.
    void cover(const Region& launch, const Stage& stage, const Target& target,
               const std::function<void(const Region&)>& run);

private:
    /// Of the last sliver. 0 until there has been one.
    double seconds_per_voxel_ = 0;
};

}  // namespace volfilter
