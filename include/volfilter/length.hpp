#pragma once

#include <string>
#include <string_view>

#include "volfilter/geometry.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

enum class Unit { vox, mm, um, nm };

/// What results are measured in, unless a step is told otherwise.
inline Unit default_unit(const Geometry& geometry) {
    return geometry.spacing_known ? Unit::mm : Unit::vox;
}

/// A length along each index axis, with its unit. It cannot be made from a bare number.
class Length {
public:
    constexpr Length() = default;
    constexpr Length(const Vec3<double>& values, Unit unit) : values_(values), unit_(unit) {}

    /// Reads "2mm", "500um", "1.5vox" or, x first, "1x1x2.5mm".
    static Length parse(std::string_view text);

    constexpr const Vec3<double>& values() const { return values_; }
    constexpr Unit unit() const { return unit_; }

    /// Throws if the length is negative, or is physical and the spacing is not known.
    Vec3<double> in_voxels(const Geometry& geometry) const;
    /// Throws if the length is in voxels.
    Vec3<double> in_millimetres() const;

private:
    Vec3<double> values_;
    Unit unit_ = Unit::vox;
};

std::string to_string(const Length& length);

// clang-format off
constexpr Length vox(double x, double y, double z) { return {{x, y, z}, Unit::vox}; }
constexpr Length mm(double x, double y, double z) { return {{x, y, z}, Unit::mm}; }
constexpr Length um(double x, double y, double z) { return {{x, y, z}, Unit::um}; }
constexpr Length vox(double all) { return vox(all, all, all); }
constexpr Length mm(double all) { return mm(all, all, all); }
constexpr Length um(double all) { return um(all, all, all); }

namespace literals {
constexpr Length operator""_vox(long double value) { return vox(static_cast<double>(value)); }
constexpr Length operator""_vox(unsigned long long value) { return vox(static_cast<double>(value)); }
constexpr Length operator""_mm(long double value) { return mm(static_cast<double>(value)); }
constexpr Length operator""_mm(unsigned long long value) { return mm(static_cast<double>(value)); }
constexpr Length operator""_um(long double value) { return um(static_cast<double>(value)); }
constexpr Length operator""_um(unsigned long long value) { return um(static_cast<double>(value)); }
}  // namespace literals
// clang-format on

}  // namespace volfilter
#pragma GCC visibility pop
