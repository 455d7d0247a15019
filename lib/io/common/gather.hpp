#pragma once

#include <cstddef>

#include "volfilter/span.hpp"

namespace volfilter::io {

/// Fills `into` from voxels that lie `strides` bytes apart.
void gather(const std::byte* first, const Vec3<std::size_t>& strides, const VoxelSpan& into);

}  // namespace volfilter::io
