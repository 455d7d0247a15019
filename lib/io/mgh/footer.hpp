#pragma once

#include <string>

#include "io/common/flat/decoder.hpp"
#include "volfilter/volume.hpp"

/// What follows the voxels of an MGH file: five scan parameters, and then tags.
namespace volfilter::io::flat::mgh {

/// The stream stands after the last voxel, and `info` has the frames as time points. Whatever is missing or
/// damaged says nothing.
void read_footer(Decoder& stream, VolumeInfo& info);

/// `stored` has the file's type.
std::string footer_for(const VolumeInfo& stored);

}  // namespace volfilter::io::flat::mgh
