#pragma once

#include <memory>

#include "volfilter/sink.hpp"

namespace volfilter::io {

/// Keeps only the metadata that says where voxels lie and how to take their values, and of that no free text.
VolumeInfo without_metadata(VolumeInfo info);

/// A sink that begins `sink` with such a description.
std::shared_ptr<Sink> without_metadata(std::shared_ptr<Sink> sink);

}  // namespace volfilter::io
