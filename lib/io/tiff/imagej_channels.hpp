#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/tiff/stack.hpp"

/// Two private tags hold ImageJ's look-up table for each channel and its label for each page. The first lists
/// the sizes of the blocks in the second, whose first block says how many there are of each kind.
namespace volfilter::io {

inline constexpr std::uint32_t imagej_sizes_tag = 50838;
inline constexpr std::uint32_t imagej_blocks_tag = 50839;

struct ImageJBlocks {
    std::vector<std::uint64_t> sizes;
    std::string bytes;
};

/// A table that rises evenly from black gives a channel's colour, and labels that go by the channel alone
/// give its name.
void read_imagej_channels(TiffFile& file, Stack& stack);

/// For a little-endian file. Empty if there is nothing to say.
ImageJBlocks imagej_channel_blocks(const VolumeInfo& info, const TiffMeaning& meaning);

}  // namespace volfilter::io
