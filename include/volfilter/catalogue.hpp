#pragma once

#include "volfilter/io.hpp"
#include "volfilter/step.hpp"

namespace volfilter {

/// Every step of the command, for `Pipeline::parse`. Files that steps name are opened with `options`.
Catalogue catalogue(const ReadOptions& options = {});

}  // namespace volfilter
