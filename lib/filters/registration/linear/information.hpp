#pragma once

#include <cstdint>
#include <vector>

namespace volfilter::registration::linear {

/// The joint histogram of patches.cl: a row for each of the patches' own values, and some copies of all that,
/// so that cores seldom meet.
inline constexpr int own_bins = 48;
inline constexpr int other_bins = 128;
inline constexpr int joint_bins = own_bins * other_bins;
inline constexpr int count_copies = 4;

/// For each bin, how fast the mutual information grows with the other value of a sample in it. The histogram
/// is smoothed by a Gaussian, as Parzen's windows do.
std::vector<float> information_pulls(const std::vector<std::int32_t>& counts);

}  // namespace volfilter::registration::linear
