#pragma once

#include <cstdint>
#include <vector>

/// What the deformable solver makes of a joint histogram, whose rows are fixed values and whose columns are
/// moving ones. The sizes are those of kernels/registration/deformable/pairs.cl.
namespace volfilter::registration::deformable {

inline constexpr int pair_bins = 32;
inline constexpr double pair_bin_width = 1.125 / (pair_bins - 1);

/// For each pair of bins, the change of the moving value that Newton's method takes towards more mutual
/// information.
std::vector<float> wishes_of(const std::vector<std::uint32_t>& counts);

/// How the values of one scan tell those of the other.
struct Translation {
    /// For each bin, the mean of the other scan's values, stretched to lie within 0 to 1.
    std::vector<float> table;
    /// The share of the other scan's variance that this accounts for.
    double explained = 0;
};

Translation translation_of(const std::vector<std::uint32_t>& counts, bool of_fixed);

}  // namespace volfilter::registration::deformable
