#pragma once

#include "filters/objects/cell.hpp"

namespace volfilter::objects {

/// Adds to the description of a cell of regions: the voxel of each piece, how many pairs of pieces touch, and
/// each pair in one word.
void describe_contacts(const CellLabeller& labeller, const Region& cell, int connectivity,
                       Reduction::Partial& described);

}  // namespace volfilter::objects
