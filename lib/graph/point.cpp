#include "volfilter/point.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/affine.hpp"
#include "core/text.hpp"
#include "graph/point_in_image.hpp"

namespace volfilter {
namespace {

std::optional<Vec3<double>> parse_coordinates(std::string_view numbers) {
    const std::vector<std::string_view> parts = text::split(numbers, ',');
    if (parts.size() != 2 && parts.size() != 3) return std::nullopt;
    Vec3<double> values{0, 0, std::nan("")};
    for (int axis = 0; axis < std::ssize(parts); ++axis) {
        const std::optional<double> value = text::to_number(text::trim(parts[axis]));
        if (!value || !std::isfinite(*value)) return std::nullopt;
        values[axis] = *value;
    }
    return values;
}

void require_finite(const Point& point) {
    const auto& [x, y, z] = point.values();
    if (std::isfinite(x) && std::isfinite(y) && std::isfinite(z)) return;
    if (std::isfinite(x) && std::isfinite(y) && std::isnan(z)) {
        throw ArgumentError(fmt::format("the point {} needs a third number here, for z", to_string(point)),
                            {.value = to_string(point)});
    }
    throw ArgumentError(fmt::format("a point must be finite, unlike {}", to_string(point)),
                        {.value = to_string(point)});
}

}  // namespace

Point Point::parse(std::string_view text) {
    const std::string typed = text::lower(text::trim(text));
    const std::size_t digits = typed.find_last_of("0123456789.") + 1;
    if (const auto values = parse_coordinates(std::string_view(typed).substr(0, digits))) {
        if (digits == typed.size()) {
            throw ArgumentError(
                fmt::format("the point '{0}' has no unit; write {0}mm in RAS, or {0}vox", typed));
        }
        try {
            return {*values, Length::parse("1 " + typed.substr(digits)).unit()};
        } catch (const ArgumentError&) {  // told below, in terms of a point
        }
    }
    throw ArgumentError(
        fmt::format("'{}' is not a point; write it like 12,-30,4mm in RAS, or 64,80,20vox", text));
}

Vec3<double> Point::in_world(const Geometry& geometry) const {
    require_finite(*this);
    if (unit_ == Unit::vox) return geometry.to_world(values_);
    if (!geometry.spacing_known) {
        throw ArgumentError(
            fmt::format("{} is a physical point, but the volume has no spacing; give one with "
                        "--spacing, or use vox",
                        to_string(*this)),
            {.value = to_string(*this), .remedy = "spacing"});
    }
    return Length(values_, unit_).in_millimetres();
}

Vec3<double> Point::in_voxels(const Geometry& geometry) const {
    const Vec3<double> world = in_world(geometry);
    if (unit_ == Unit::vox) return values_;
    const std::optional<Affine> to_index = inverse(geometry.affine);
    if (!to_index) {
        throw ArgumentError(
            fmt::format("the volume's axes span no space, so {} is in no voxel; use vox", to_string(*this)),
            {.value = to_string(*this)});
    }
    return Geometry{*to_index}.to_world(world);
}

Point in_plane_of_image(const Point& point, const Geometry& geometry, const Extent& extent) {
    const auto& [x, y, z] = point.values();
    if (!std::isnan(z) || extent.z != 1) return point;
    const Point at_zero({x, y, 0}, point.unit());
    if (point.unit() == Unit::vox) return at_zero;
    // The index along z changes evenly with the world's z, unless the image stands upright.
    const Vec3<double> world = at_zero.in_world(geometry);
    const std::optional<Affine> to_index = inverse(geometry.affine);
    if (!to_index) return point;
    const auto& row = (*to_index)[2];
    if (!(std::abs(row[2]) > 1e-3 * std::hypot(row[0], row[1]))) return point;
    return Point::mm(world.x, world.y, -(row[0] * world.x + row[1] * world.y + row[3]) / row[2]);
}

std::string to_string(const Point& point) {
    const auto& [x, y, z] = point.values();
    const std::string unit = ValueText<Unit>::write(point.unit()).front();
    return std::isnan(z) ? fmt::format("{},{}{}", x, y, unit) : fmt::format("{},{},{}{}", x, y, z, unit);
}

void ValueText<Point>::read(Point& value, std::string_view text, const Catalogue& /*from*/) {
    value = Point::parse(text);
}
std::vector<std::string> ValueText<Point>::write(const Point& value) {
    return {to_string(value)};
}

}  // namespace volfilter
