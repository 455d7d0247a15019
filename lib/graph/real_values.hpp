#pragma once

#include <memory>

#include "volfilter/source.hpp"

namespace volfilter {

/// The type of a volume once its scaling is applied: integers if they stay integers that fit a native type,
/// else floats wide enough to keep all stored values apart.
PixelType real_type(const VolumeInfo& info);

/// The source with its scaling applied, in that type.
std::shared_ptr<Source> real_values(std::shared_ptr<Source> source);

/// The same in a native type. Reading throws if a 64-bit value does not fit 32 bits.
std::shared_ptr<Source> native_values(std::shared_ptr<Source> source);

}  // namespace volfilter
