#pragma once

#include <optional>

#include "volfilter/extend/stage.hpp"

namespace volfilter::meaning {

/// If the first channel of a source looks like labels, the share of its voxels that equal the next along x,
/// with its commonest value left out. Labels are three or more whole values that lie in flat patches.
///
/// It reads only until it has seen enough to tell that they are not, which for a scan is a few rows.
std::optional<double> flatness_of_labels(Source& source, Messages& messages);

/// Whether it looks so, and its values are not many and ordered in space, as at the soft edges of a phantom.
bool is_flat_and_no_ramp(Source& source, Messages& messages);

/// Whether a few of its rows hold many values that are far below zero and few that are far above, as a CT
/// does.
bool lies_far_below_zero(Source& source);

/// Whether it looks like labels, or has no more than two whole values, as a mask does.
bool is_flat_or_two_valued(Source& source, Messages& messages);

/// Whether a source that is marked as labels holds fractions, or one that is marked as a mask looks like a
/// scan. Programs copy a header to what they compute, and its mark with it.
bool belies_its_mark(Source& source, Messages& messages);

}  // namespace volfilter::meaning
