#include "volfilter/length.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.hpp"
#include "volfilter/error.hpp"

namespace volfilter {
namespace {

struct Spelling {
    std::string_view suffix;
    Unit unit;
};

// The first spelling of a unit is the one written. The micro sign and the Greek mu look alike.
constexpr std::array<Spelling, 6> spellings{{{"vox", Unit::vox},
                                             {"mm", Unit::mm},
                                             {"um", Unit::um},
                                             {"nm", Unit::nm},
                                             {"\u00b5m", Unit::um},
                                             {"\u03bcm", Unit::um}}};

std::optional<Vec3<double>> parse_values(std::string_view numbers) {
    const std::vector<std::string_view> parts = text::split(numbers, 'x');
    if (parts.size() != 1 && parts.size() != 3) return std::nullopt;
    Vec3<double> values;
    for (int axis = 0; axis < 3; ++axis) {
        const std::optional<double> value = text::to_number(text::trim(parts[axis % parts.size()]));
        if (!value) return std::nullopt;
        values[axis] = *value;
    }
    return values;
}

void require_usable(const Length& length) {
    for (int axis = 0; axis < 3; ++axis) {
        if (!(length.values()[axis] >= 0) || !std::isfinite(length.values()[axis])) {
            throw ArgumentError(
                fmt::format("a length must be finite and not negative, unlike {}", to_string(length)),
                {.value = to_string(length)});
        }
    }
}

}  // namespace

Length Length::parse(std::string_view text) {
    const std::string typed = text::lower(text::trim(text));
    for (const auto& [suffix, unit] : spellings) {
        if (!typed.ends_with(suffix)) continue;
        if (const auto values =
                parse_values(std::string_view(typed).substr(0, typed.size() - suffix.size()))) {
            const Length length(*values, unit);
            require_usable(length);
            return length;
        }
    }
    if (parse_values(typed)) {
        throw ArgumentError(fmt::format("the length '{0}' has no unit; write {0}mm or {0}vox", typed));
    }
    throw ArgumentError(fmt::format(
        "'{}' is not a length; write it like 2mm, 500um, 1.5vox or, with a value per axis, 1x1x2.5mm", text));
}

Vec3<double> Length::in_voxels(const Geometry& geometry) const {
    require_usable(*this);
    if (unit_ == Unit::vox) return values_;
    if (!geometry.spacing_known) {
        throw ArgumentError(
            fmt::format(
                "{} is a physical length, but the volume has no spacing; give one with --spacing, or use vox",
                to_string(*this)),
            {.value = to_string(*this), .remedy = "spacing"});
    }
    const Vec3<double> length = in_millimetres();
    const Vec3<double> spacing = geometry.spacing();
    Vec3<double> voxels;
    for (int axis = 0; axis < 3; ++axis) voxels[axis] = length[axis] == 0 ? 0 : length[axis] / spacing[axis];
    return voxels;
}

Vec3<double> Length::in_millimetres() const {
    if (unit_ == Unit::vox) {
        throw ArgumentError(fmt::format("{} is in voxels, where mm, um or nm is needed", to_string(*this)),
                            {.value = to_string(*this)});
    }
    const double per_mm = unit_ == Unit::mm ? 1 : unit_ == Unit::um ? 1e3 : 1e6;
    return {values_.x / per_mm, values_.y / per_mm, values_.z / per_mm};
}

std::string to_string(const Length& length) {
    const std::string_view unit = std::find_if(spellings.begin(), spellings.end(), [&](const Spelling& s) {
                                      return s.unit == length.unit();
                                  })->suffix;
    const auto& [x, y, z] = length.values();
    return x == y && y == z ? fmt::format("{}{}", x, unit) : fmt::format("{}x{}x{}{}", x, y, z, unit);
}

}  // namespace volfilter
