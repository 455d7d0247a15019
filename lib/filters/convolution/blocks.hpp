#pragma once

#include "filters/convolution/weights.hpp"

namespace volfilter::convolution {

/// A launch is cut into pieces that, with their halo, fit one block. The circular convolution of such a block
/// holds the piece's outputs in its corner.
struct OverlapSave {
    Footprint footprint;
    float fill;
    Extent block;
    Extent piece;
};

/// On a CPU, two pieces at a time go through transforms of our own, which are vectorised as VkFFT's are not.
namespace in_pairs {

std::size_t scratch(const OverlapSave& blocks);
/// Adds the roots of unity to a table that holds the weights.
void extend_table(const OverlapSave& blocks, std::vector<float>& table);
std::size_t table_floats(const OverlapSave& blocks);
void run(const OverlapSave& blocks, const Launch& launch);

}  // namespace in_pairs
}  // namespace volfilter::convolution
