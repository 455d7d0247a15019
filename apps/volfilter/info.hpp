#pragma once

#include "volfilter/source.hpp"

namespace volfilter::command {

/// `volfilter info`: describes a volume on standard output, without reading its voxels.
void print_info(const Source& source, bool as_json);

}  // namespace volfilter::command
