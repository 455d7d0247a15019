#pragma once

#include <memory>

#include "volfilter/sink.hpp"
#include "volfilter/source.hpp"

namespace volfilter {

/// Moves every voxel of `source` into `sink`, from `begin` to `commit`, without a device.
void convert(const std::shared_ptr<Source>& source, Sink& sink);

}  // namespace volfilter
