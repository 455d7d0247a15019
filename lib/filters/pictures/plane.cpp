#include "filters/pictures/plane.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

#include "core/anatomy.hpp"
#include "core/partial_scale.hpp"
#include "filters/geometry/grids.hpp"

namespace volfilter::pictures {
namespace {

using Arrow = Eigen::Vector3d;

constexpr const char* unplaced_key = "slice.within";

Arrow arrow_of(const Vec3<double>& vector) {
    return {vector.x, vector.y, vector.z};
}

Eigen::Matrix3d axes_of(const Affine& affine) {
    Eigen::Matrix3d axes;
    for (int i = 0; i < 9; ++i) axes(i / 3, i % 3) = affine[i / 3][i % 3];
    return axes;
}

Arrow unit_arrow(const Slice::Direction& direction, const char* parameter) {
    const Arrow arrow(direction.x, direction.y, direction.z);
    if (!arrow.allFinite() || arrow.isZero(0))
        throw ArgumentError("a direction is finite, and not 0,0,0", {.parameter = parameter});
    return arrow.stableNormalized();
}

/// The directions to the right, downwards and into the screen. They are right-handed, so no picture is a
/// mirror image.
Eigen::Matrix3d screen_axes(const Slice& slice, bool is_patient) {
    Arrow into = unit_arrow(slice.normal, "plane");
    Arrow down;
    if (slice.up) {
        down = -unit_arrow(*slice.up, "up");
    } else {
        // From the patient's left, front and feet. Any other volume is shown as it is stored.
        const Arrow near = into.cwiseAbs();
        const int named = near.z() >= std::max(near.x(), near.y()) ? 2 : near.y() >= near.x() ? 1 : 0;
        if ((into[named] < 0) != (named == 1)) into = -into;
        down = (is_patient ? -1 : 1) * Arrow::Unit(named == 2 ? 1 : 2);
    }
    const Arrow right = down.cross(into);
    if (right.norm() < 1e-6) throw ArgumentError("--up must not lie along the normal", {.parameter = "up"});
    Eigen::Matrix3d screen;
    screen << right.normalized(), into.cross(right.normalized()), into;
    return screen;
}

/// The least spacing among the axes that show in the plane.
double finest_spacing(const Eigen::Matrix3d& axes, const Extent& extent, const Arrow& normal) {
    double finest = HUGE_VAL;
    for (int axis = 0; axis < 3; ++axis) {
        if (extent[axis] > 1 && std::abs(axes.col(axis).normalized().dot(normal)) < 0.9)
            finest = std::min(finest, axes.col(axis).norm());
    }
    return std::isfinite(finest) ? finest : axes.colwise().norm().minCoeff();
}

/// In the world's units, where `voxel` is what 1vox stands for.
Arrow world_length(const Length& length, double voxel, const Geometry& geometry) {
    length.in_voxels(geometry);  // for its refusals
    return length.unit() == Unit::vox ? Arrow(arrow_of(length.values()) * voxel)
                                      : arrow_of(length.in_millimetres());
}

std::int64_t pixels_across(double side, double pixel) {
    const double count = std::ceil(side / pixel - 0.01);  // spacings are stored with few digits
    if (!(count <= VolumeInfo::max_side)) {
        throw ArgumentError(fmt::format("that gives a side of {:g} pixels, past the limit of {}", count,
                                        VolumeInfo::max_side),
                            {.parameter = "pixel"});
    }
    return std::max<std::int64_t>(static_cast<std::int64_t>(count), 1);
}

/// Beyond the volume there is nothing to find. Whole layers are left out, so no point moves.
double useful_layers(double voxels, double useful) {
    return voxels > useful + 2 ? 2 * std::ceil(useful / 2) + std::fmod(std::ceil(voxels), 2) : voxels;
}

/// Takes the middles of layers that are at most a voxel thick. An extreme also takes the points between
/// those, so that it meets the centres of voxels wherever the plane lies.
void fill_slab(Plane& plane, const Slice& slice, const Arrow& step, double voxels) {
    const double layers = std::max(std::ceil(voxels - 0.01), 1.0);
    if (layers > 1e6) throw ArgumentError("a slab is at most a million voxels thick", {.parameter = "slab"});
    const int each = slice.mode == Slice::Mode::mean ? 1 : 2;
    plane.samples = each * (static_cast<std::int64_t>(layers) - 1) + 1;
    for (int axis = 0; axis < 3; ++axis) plane.sample_step[axis] = step[axis] * voxels / (layers * each);
}

}  // namespace

Plane plane_of(const Slice& slice, const VolumeInfo& volume) {
    const Geometry& geometry = volume.geometry;
    const Eigen::Matrix3d axes = axes_of(geometry.affine);
    const Eigen::Matrix3d screen = screen_axes(slice, has_anatomy(volume));
    // The voxels for a unit of the world along each of the screen's axes.
    const Eigen::Matrix3d steps = axes_of(grids::world_to_index(geometry)) * screen;
    const Arrow sides(static_cast<double>(volume.extent.x), static_cast<double>(volume.extent.y),
                      static_cast<double>(volume.extent.z));
    const Arrow outline = (screen.transpose() * axes).cwiseAbs() * sides;

    if (slice.size && (slice.size->width < 1 || slice.size->height < 1))
        throw ArgumentError("a picture has at least one pixel each way", {.parameter = "size"});
    const double finest = finest_spacing(axes, volume.extent, screen.col(2));
    Arrow pixel = Arrow::Constant(finest);
    if (slice.pixel) {
        pixel = world_length(*slice.pixel, finest, geometry);
        if (!(pixel.x() > 0 && pixel.y() > 0))
            throw ArgumentError("a pixel must be larger than 0", {.parameter = "pixel"});
    } else if (slice.size) {
        pixel.fill(std::max(outline.x() / static_cast<double>(slice.size->width),
                            outline.y() / static_cast<double>(slice.size->height)));
    }
    Plane plane{slice.size
                    ? Extent{slice.size->width, slice.size->height, 1}
                    : Extent{pixels_across(outline.x(), pixel.x()), pixels_across(outline.y(), pixel.y()), 1},
                {}};

    const Arrow middle = (sides - Arrow::Ones()) / 2;
    const Arrow at = slice.at ? arrow_of(slice.at->in_voxels(geometry)) : middle;
    const double layer = 1 / steps.col(2).norm();
    pixel.z() = layer;
    if (slice.slab) {
        const double thickness = world_length(*slice.slab, layer, geometry).maxCoeff();
        if (thickness > 0) pixel.z() = thickness;
        const double useful =
            (outline.z() + 2 * std::abs(screen.col(2).dot(axes * (at - middle)))) / layer + 2;
        fill_slab(plane, slice, steps.col(2) * layer, useful_layers(thickness / layer, useful));
    }

    const Eigen::Matrix3d linear = steps * pixel.asDiagonal();
    const Arrow first = at - linear * Arrow(static_cast<double>(plane.extent.x - 1) / 2,
                                            static_cast<double>(plane.extent.y - 1) / 2, 0);
    for (int row = 0; row < 3; ++row)
        plane.to_input[row] = {linear(row, 0), linear(row, 1), linear(row, 2), first[row]};
    return plane;
}

Plane slab_of(Plane plane, const Extent& volume) {
    const Eigen::Matrix3d axes = axes_of(plane.to_input);
    const Arrow first(plane.to_input[0][3], plane.to_input[1][3], plane.to_input[2][3]);
    const Arrow sides(static_cast<double>(volume.x), static_cast<double>(volume.y),
                      static_cast<double>(volume.z));
    const Arrow step = axes.col(2).normalized();
    const Arrow normal = axes.col(0).cross(axes.col(1));
    const double farthest = std::abs(normal.dot(first - sides / 2)) + normal.cwiseAbs().dot(sides / 2);
    fill_slab(plane, {}, step,
              useful_layers(axes.col(2).norm(), 2 * farthest / std::abs(normal.dot(step)) + 4));
    return plane;
}

VolumeInfo on_plane(const VolumeInfo& volume, const Plane& plane) {
    VolumeInfo slice = volume;
    slice.extent = plane.extent;
    if (volume.geometry.spacing_known) {
        slice.geometry.affine = product(volume.geometry.affine, plane.to_input);
    } else {
        slice.metadata.erase(PartialScale::key);
        slice.metadata[unplaced_key] = fmt::format("{} of {} by {}", to_string(slice.extent),
                                                   to_string(volume.extent), affine_text(plane.to_input));
    }
    return slice;
}

std::optional<Affine> place_within(const VolumeInfo& slice, const Extent& volume) {
    const auto noted = slice.metadata.find(unplaced_key);
    if (noted == slice.metadata.end()) return std::nullopt;
    const std::string sizes = fmt::format("{} of {} by ", to_string(slice.extent), to_string(volume));
    return noted->second.starts_with(sizes) ? parse_affine(noted->second.substr(sizes.size())) : std::nullopt;
}

}  // namespace volfilter::pictures
