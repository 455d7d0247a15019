#pragma once

#include "volfilter/catalogue.hpp"
#include "volfilter/compute.hpp"
#include "volfilter/io.hpp"
#include "volfilter/preview.hpp"
#include "volfilter/save.hpp"
