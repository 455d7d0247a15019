#pragma once

#include <optional>
#include <string_view>

namespace volfilter::io {

/// Empty unless `unit` is a length, or a time, as NRRD, ImageJ, OME-XML or OME-Zarr spell them.
std::optional<double> millimetres_per(std::string_view unit);
std::optional<double> seconds_per(std::string_view unit);

}  // namespace volfilter::io
