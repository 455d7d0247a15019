#pragma once

#include <Eigen/Core>
#include <Eigen/Geometry>

#include "volfilter/geometry.hpp"

namespace volfilter::registration::linear {

using Point = Eigen::Vector3d;
using Matrix3 = Eigen::Matrix3d;
/// Takes points to points.
using Map = Eigen::Affine3d;
/// A small change of a map, or a gradient by one: the rows of a 3x4 matrix.
using Change = Eigen::Matrix<double, 12, 1>;
using ChangeMatrix = Eigen::Matrix<double, 12, 12>;
using Rows = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>;

inline Map to_map(const Affine& affine) {
    Map map = Map::Identity();
    for (int i = 0; i < 12; ++i) map(i / 4, i % 4) = affine.at(i / 4).at(i % 4);
    return map;
}

inline Affine to_affine(const Map& map) {
    Affine affine;
    for (int i = 0; i < 12; ++i) affine.at(i / 4).at(i % 4) = map(i / 4, i % 4);
    return affine;
}

inline Point to_point(const Index& index) {
    return {static_cast<double>(index.x), static_cast<double>(index.y), static_cast<double>(index.z)};
}

inline Map shift_of(const Point& shift) {
    Map map = Map::Identity();
    map.translation() = shift;
    return map;
}

/// The nth of a sequence of points, any run of which fills the unit cube evenly.
inline Point even_point(std::int64_t n) {
    // The powers of the root of x^4 = x + 1, whose multiples fall in with each other least.
    const auto part = [n](double step) {
        const double value = 0.5 + step * static_cast<double>(n);
        return value - std::floor(value);
    };
    return {part(0.8191725133961645), part(0.6710436067037893), part(0.5497004779019703)};
}

}  // namespace volfilter::registration::linear
