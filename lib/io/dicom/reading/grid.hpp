#pragma once

#include <string>
#include <vector>

#include "io/dicom/reading/series.hpp"

namespace volfilter::io::dicom {

/// A slice of the volume: a slice of the series, or a blend of it with the next.
struct Sample {
    std::int64_t position = 0;
    double weight_of_next = 0;
};

struct Grid {
    Geometry geometry;
    std::int64_t times = 1;
    bool is_placed = false;  ///< whether the files give positions
    std::vector<Sample> samples;
};

/// Sorts the slices so that `position * times + time` finds one, and fits an even grid to them.
Grid arrange(Series& series, const std::string& path, const ReadOptions& options);

/// Spacing Between Slices, else Slice Thickness, else 0.
double stated_distance(const Attributes& image);

Geometry geometry_of(const Plane& plane, const Point& step, const Point& origin);

}  // namespace volfilter::io::dicom
