#pragma once

#include <string>
#include <string_view>

#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// A place, with its unit: `Point::mm(12, -30, 4)` in the world's RAS, or `Point::vox(64, 80, 20)` as an
/// index, which is whole at a voxel's centre. It cannot be made from bare numbers.
class Point {
public:
    constexpr Point() = default;
    constexpr Point(const Vec3<double>& values, Unit unit) : values_(values), unit_(unit) {}
    static constexpr Point mm(double x, double y, double z) { return {{x, y, z}, Unit::mm}; }
    static constexpr Point vox(double x, double y, double z) { return {{x, y, z}, Unit::vox}; }

    /// Reads "12,-30,4mm", "5,8,1.5um" or "64,80,20vox".
    static Point parse(std::string_view text);

    constexpr const Vec3<double>& values() const { return values_; }
    constexpr Unit unit() const { return unit_; }

    /// As an index, and in RAS millimetres. Both throw if the point is not finite, or is physical and the
    /// spacing is not known.
    Vec3<double> in_voxels(const Geometry& geometry) const;
    Vec3<double> in_world(const Geometry& geometry) const;

    friend constexpr bool operator==(const Point& a, const Point& b) {
        return a.values_ == b.values_ && a.unit_ == b.unit_;
    }
    friend constexpr bool operator!=(const Point& a, const Point& b) { return !(a == b); }

private:
    Vec3<double> values_;
    Unit unit_ = Unit::vox;
};

std::string to_string(const Point& point);

VOLFILTER_VALUE_TEXT(Point, "point");

}  // namespace volfilter
#pragma GCC visibility pop
