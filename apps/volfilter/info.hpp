#pragma once

#include "volfilter/io.hpp"

namespace volfilter::command {

/// `volfilter info`: describes a volume on standard output, without reading its voxels.
void print_info(const std::string& path, const ReadOptions& options, bool as_json);

}  // namespace volfilter::command
