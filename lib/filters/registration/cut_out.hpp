#pragma once

#include "filters/registration/scan.hpp"

namespace volfilter::registration {

/// A scan may have been cut out of its surroundings, as a brain is from its head. If the other scan still
/// shows those, the cut is no edge that the two share, so the constant ground beyond it is taken out of the
/// scan's mask. Two scans that were both cut out keep their edges. `linear` takes a fixed point to a moving
/// one in RAS. Returns whether a mask has changed.
bool mask_cut_out(const Target& target, Scan& fixed, Scan& moving, const Affine& linear);

}  // namespace volfilter::registration
