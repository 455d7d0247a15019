#pragma once

#include "core/tiling.hpp"
#include "volfilter/extend/stage.hpp"

namespace volfilter::objects {

/// `described` are from `ObjectTable::describe`. Where two of those cells meet, their faces become one voxel
/// for each pair of pieces that touch. So what a cluster gathers grows with the pieces, and not with the area
/// of all faces.
void condense_faces(const Tiling& cells, std::vector<Reduction::Partial>& described);

}  // namespace volfilter::objects
