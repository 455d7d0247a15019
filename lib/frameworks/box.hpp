#pragma once

#include "frameworks/tile.hpp"
#include "volfilter/extend/graph.hpp"

namespace volfilter::frameworks {

inline constexpr std::int64_t max_box_radius = 65536;

/// Boxes that make up the box of `reach` when they are applied in turn. The axes of one share a stage. The
/// cut depends on nothing but the radii, so that it is the same on every device.
std::vector<Extent> box_parts(const Extent& reach);

/// A kernel that includes <frameworks/box.cl>, with `planes` fields, for one of those parts.
TileKernel box_kernel(std::string file, const Extent& reach, std::int64_t planes);

}  // namespace volfilter::frameworks
