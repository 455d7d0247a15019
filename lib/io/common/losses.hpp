#pragma once

#include <string>
#include <string_view>

#include "volfilter/io.hpp"

namespace volfilter::io {

/// Whether metadata whose sense we do not know can still be true: grid, frames and quantity are as they were
/// read.
bool unknown_metadata_holds(const VolumeInfo& info);

/// Whether a key of this name, which we know no more of, is still to be written. Free text always is.
bool key_holds(std::string_view name, bool unknown_holds);

/// Warns if a key had to leave parts out, for lack of room.
void warn_of_cut_key(std::string_view written, std::string_view whole, const std::string& path,
                     const WriteOptions& options);

/// Warns of metadata from other formats that the output loses. `own` is the output's prefix, such as "nrrd.".
void warn_of_lost_metadata(const VolumeInfo& info, std::string_view own, const std::string& path,
                           const WriteOptions& options);

}  // namespace volfilter::io
