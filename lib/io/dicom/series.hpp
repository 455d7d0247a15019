#pragma once

#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/dicom/pixels.hpp"
#include "volfilter/io.hpp"

namespace volfilter::io::dicom {

/// In DICOM's patient coordinates: LPS millimetres.
using Point = Vec3<double>;

/// Slices that are no farther apart lie at one position.
inline constexpr double same_place = 1e-3;

inline double dot(const Point& a, const Point& b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}
inline Point cross(const Point& a, const Point& b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
inline Point scaled(const Point& a, double factor) {
    return {a.x * factor, a.y * factor, a.z * factor};
}
inline double norm(const Point& a) {
    return std::sqrt(dot(a, a));
}

struct Slice {
    Frame frame;
    Scaling rescale;
    std::optional<Point> position;
    /// The same in two copies of a file; empty where the UID was blanked.
    std::string identity;
    /// These order the slices at one position in time.
    double temporal_index = 0;
    double trigger_time = 0;  ///< seconds, as is the next
    double acquired_at = 0;
    double acquisition = 0;
    double instance = 0;
    std::int64_t frame_number = 0;
};

/// The images of a series that make one volume: they agree in size, orientation, kind and echo.
struct Series {
    Attributes attributes;  ///< of its first image
    Point along_row{1, 0, 0};
    Point along_column{0, 1, 0};
    std::vector<Slice> slices;
    std::string label;  ///< modality, description and image type
};

/// The series of a folder that ReadOptions::series picks, or the one that a file belongs to.
Series find_series(const std::string& path, const ReadOptions& options);

/// A slice of the volume: a slice of the series, or a blend of it with the next.
struct Sample {
    std::int64_t position = 0;
    double weight_of_next = 0;
};

struct Grid {
    Geometry geometry;
    std::int64_t times = 1;
    double time_step = 0;
    double tilt = 0;  ///< degrees between the stack and the slices' normal
    std::vector<Sample> samples;
};

/// Sorts the slices so that `position * times + time` finds one, and fits an even grid to them.
Grid arrange(Series& series, const std::string& path, const ReadOptions& options);

}  // namespace volfilter::io::dicom
