#pragma once

#include <optional>

#include "volfilter/extend/stage.hpp"

/// How a stage's part of a brick is cut into launches.
namespace volfilter {

/// About half of `extent`, in whole cells. Empty if it is one cell, or just enough to keep every core busy.
std::optional<Extent> half_a_launch(Extent extent, const Stage& stage, const Target& target);

/// Halves `extent` until a launch is short enough for a desktop's watchdog, and for a quick cancel.
Extent launch_extent(Extent extent, const Stage& stage, const Target& target);

}  // namespace volfilter
