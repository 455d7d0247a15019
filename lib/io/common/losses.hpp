#pragma once

#include <string>
#include <string_view>

#include "volfilter/io.hpp"

namespace volfilter::io {

/// Warns of metadata from other formats that the output loses. `own` is the output's prefix, such as "nrrd.".
void warn_of_lost_metadata(const VolumeInfo& info, std::string_view own, const std::string& path,
                           const WriteOptions& options);

}  // namespace volfilter::io
