#pragma once

#include <memory>

#include "volfilter/source.hpp"

namespace volfilter {

/// The source with its scaling applied: as integers if they stay integers that fit a native type, else as
/// floats wide enough to keep all stored values apart.
std::shared_ptr<Source> real_values(std::shared_ptr<Source> source);

/// The source as steps see it: scaling applied, in a native type. Reading throws if a 64-bit value does not
/// fit 32 bits.
std::shared_ptr<Source> native_values(std::shared_ptr<Source> source);

}  // namespace volfilter
