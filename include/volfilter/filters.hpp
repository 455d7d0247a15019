#pragma once

#include "volfilter/filters/custom.hpp"
#include "volfilter/filters/rank.hpp"
#include "volfilter/filters/segmentation.hpp"
#include "volfilter/filters/smoothing.hpp"
#include "volfilter/filters/voxelwise.hpp"

namespace volfilter {

/// Every built-in filter. It opens no files; `catalogue()` in catalogue.hpp does.
Catalogue filter_catalogue();

}  // namespace volfilter
