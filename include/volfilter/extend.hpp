#pragma once

// All that a filter of your own can build on. See docs/own-filters.md.
#include "volfilter/extend/choice.hpp"
#include "volfilter/extend/components.hpp"
#include "volfilter/extend/reduction.hpp"
#include "volfilter/extend/resample.hpp"
#include "volfilter/extend/separable.hpp"
#include "volfilter/extend/stencil.hpp"
#include "volfilter/extend/voxelwise.hpp"
