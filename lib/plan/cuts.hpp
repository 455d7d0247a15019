#pragma once

#include "plan/split.hpp"

/// Halos add up along a chain, so a long one, such as the iterations of a filter, would leave no room for the
/// bricks themselves. These say where to put a volume aside instead.
namespace volfilter {

/// After these cuts, no pass has more than `span` stages in a row that read a halo.
Cuts cuts_every(const Work& work, int span);

/// After these, no block of a cluster computes its neighbours' cells, or a halo that is wider than itself.
Cuts cuts_for_blocks(const Work& work, const Extent& usual);

/// The blocks of a pass. Those of a result that is much smaller than what it is made from are halved, while
/// that helps.
Extent block_of(const Pass& pass, const Extent& usual);

/// Whether it has cells, such as whole lines, that do not follow a cluster's blocks. Its pass then has no
/// other stage, and blocks of its own shape.
bool has_fixed_cells(const Stage& stage);
/// Those blocks: whole cells, and about as many voxels as `usual` has.
Extent block_of_cells(const Pass& pass, const Extent& cell, const Extent& usual);

}  // namespace volfilter
