#pragma once

#include "volfilter/filters/geometry.hpp"
#include "volfilter/io.hpp"
#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Every step of the command, for `Pipeline::parse`. Files that steps name are opened with the spacing of
/// `options` and, if they are named as raw, its layout. Picking a series, channel, time or level is for the
/// input.
Catalogue catalogue(const ReadOptions& options = {});

/// Writes a transform that a registration has found, as `register --save-transform` does.
void write(const Transform::Matrix& transform, const std::string& path, const WriteOptions& options = {},
           const RunOptions& run = {});

}  // namespace volfilter
#pragma GCC visibility pop
