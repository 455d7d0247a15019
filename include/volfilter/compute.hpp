#pragma once

// All of volfilter::compute: everything but the file formats.
#include "volfilter/extend.hpp"
#include "volfilter/filters.hpp"
#include "volfilter/kernel.hpp"
#include "volfilter/on_device.hpp"
#include "volfilter/pipeline.hpp"
#include "volfilter/prepare.hpp"
#include "volfilter/version.hpp"
