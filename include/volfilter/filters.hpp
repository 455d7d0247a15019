#pragma once

#include "volfilter/filters/bias.hpp"
#include "volfilter/filters/convolution.hpp"
#include "volfilter/filters/custom.hpp"
#include "volfilter/filters/derivatives.hpp"
#include "volfilter/filters/distance.hpp"
#include "volfilter/filters/geometry.hpp"
#include "volfilter/filters/growing.hpp"
#include "volfilter/filters/measurement.hpp"
#include "volfilter/filters/morphology.hpp"
#include "volfilter/filters/motion.hpp"
#include "volfilter/filters/names.hpp"
#include "volfilter/filters/objects.hpp"
#include "volfilter/filters/pictures.hpp"
#include "volfilter/filters/projection.hpp"
#include "volfilter/filters/rank.hpp"
#include "volfilter/filters/registration.hpp"
#include "volfilter/filters/render.hpp"
#include "volfilter/filters/restoration.hpp"
#include "volfilter/filters/segmentation.hpp"
#include "volfilter/filters/skeleton.hpp"
#include "volfilter/filters/smoothing.hpp"
#include "volfilter/filters/surface.hpp"
#include "volfilter/filters/voxelwise.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Every built-in filter. It opens no files; `catalogue()` in catalogue.hpp does.
Catalogue filter_catalogue();

}  // namespace volfilter
#pragma GCC visibility pop
