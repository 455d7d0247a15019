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

/// Sets the time step or the frames' own times, and the gradients, from the sorted slices.
void describe_times(const Series& series, VolumeInfo& info);

}  // namespace volfilter::io::dicom
