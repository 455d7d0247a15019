#pragma once

#include <cmath>

#include "volfilter/region.hpp"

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
/// From LPS to RAS, or back.
inline Point mirrored(const Point& a) {
    return {0.0 - a.x, 0.0 - a.y, a.z + 0.0};
}

/// The directions of an image's rows and columns, and the size of its pixels along them.
struct Plane {
    Point along_row{1, 0, 0};
    Point along_column{0, 1, 0};
    double width = 0;  ///< 0 if not known, as is the next
    double height = 0;

    Point normal() const { return cross(along_row, along_column); }
    Point step_x() const { return scaled(along_row, width); }
    Point step_y() const { return scaled(along_column, height); }
};

}  // namespace volfilter::io::dicom
