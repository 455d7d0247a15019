#pragma once

#include <memory>

#include "volfilter/sink.hpp"

/// For formats that store the components of vectors in RAS, while they are in LPS in memory. The first two
/// channels are negated, exactly, and a zero keeps its sign. To hold the result, scaled values become real
/// ones and an unsigned type becomes the next signed one. Volumes of any other content pass as they are.
namespace volfilter::io {

std::shared_ptr<Source> vectors_from_ras(std::shared_ptr<Source> stored);

/// `sink` must take any run of rows. `is_stored_in_ras` says which volumes to turn.
std::shared_ptr<Sink> vectors_to_ras(std::shared_ptr<Sink> sink, bool (*is_stored_in_ras)(const VolumeInfo&));

}  // namespace volfilter::io
