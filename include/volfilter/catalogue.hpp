#pragma once

#include "volfilter/io.hpp"
#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Every step of the command, for `Pipeline::parse`. Files that steps name are opened with the spacing of
/// `options` and, if they are named as raw, its layout. Picking a series, channel, time or level is for the
/// input.
Catalogue catalogue(const ReadOptions& options = {});

}  // namespace volfilter
#pragma GCC visibility pop
