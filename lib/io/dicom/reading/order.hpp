#pragma once

#include <string>
#include <vector>

#include "io/dicom/reading/series.hpp"

namespace volfilter::io::dicom {

/// Leaves one slice of each set of copies.
void drop_copies(std::vector<Slice>& slices, const std::string& path, const ReadOptions& options);

/// Sorts slices that have positions so that `position * times + time` finds one. Returns `times`.
std::int64_t sort_slices(std::vector<Slice>& slices, const Point& normal, const std::string& path,
                         const ReadOptions& options);

}  // namespace volfilter::io::dicom
