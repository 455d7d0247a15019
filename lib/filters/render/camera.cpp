#include "filters/render/camera.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/affine.hpp"
#include "core/anatomy.hpp"
#include "core/text.hpp"

namespace volfilter::render {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;
using Side = Render::Side;

constexpr std::int64_t longest_side = 16384;
constexpr double most_steps = 1e6;
/// Half of the angle under which `--perspective` sees the volume.
constexpr double half_view = 15 * std::numbers::pi / 180;

Vector3d vector_of(const Vec3<double>& v) {
    return {v.x, v.y, v.z};
}

/// A volume's voxels in the world.
struct Box {
    explicit Box(const VolumeInfo& volume) {
        const Affine affine = fill_flat_axes(volume.geometry.affine, volume.extent);
        if (!inverse(affine)) throw VolumeError("render: the axes of the grid span no volume");
        for (int row = 0; row < 3; ++row) {
            for (int column = 0; column < 3; ++column) voxel(row, column) = affine[row][column];
            origin[row] = affine[row][3];
            sides[row] = static_cast<double>(volume.extent[row]);
        }
    }

    Vector3d centre() const { return origin + voxel * (sides - Vector3d::Ones()) / 2; }

    Matrix3d voxel;
    Vector3d origin;
    Vector3d sides;
};

/// Exact at right angles, so that such rays run along the voxels.
std::pair<double, double> sine_and_cosine(double degrees) {
    const double radians = std::remainder(degrees, 360) * std::numbers::pi / 180;
    const auto cleaned = [](double value) { return std::abs(value) < 1e-12 ? 0 : value; };
    return {cleaned(std::sin(radians)), cleaned(std::cos(radians))};
}

/// From the front, a thin stack would be a stripe. One with no anatomy has no front, and only its slices have
/// its full detail, however far apart they are.
Side usual_side(const Box& box, bool is_patient) {
    const Vector3d lengths =
        is_patient ? box.voxel.colwise().norm().transpose().cwiseProduct(box.sides) : box.sides;
    Eigen::Index thinnest = 0;
    const double thickness = lengths.minCoeff(&thinnest);
    const double next = lengths.sum() - lengths.maxCoeff() - thickness;
    if (box.sides.z() == 1) thinnest = 2;
    if (box.sides.z() > 1 && 4 * thickness >= next) return is_patient ? Side::anterior : Side::inferior;
    Eigen::Index across = 0;
    box.voxel.inverse().row(thinnest).cwiseAbs().maxCoeff(&across);
    return across == 0 ? Side::left : across == 1 ? Side::anterior : Side::inferior;
}

double millimetres_of(const Length& length, const VolumeInfo& volume, const char* option) {
    length.in_voxels(volume.geometry);  // which refuses millimetres where there is no spacing
    const Vec3<double>& values = length.values();
    const double millimetres =
        length.unit() == Unit::vox ? values.x * finest_spacing(volume) : length.in_millimetres().x;
    const double relative = millimetres / diameter_of(volume);
    if (values.x != values.y || values.x != values.z || !(relative > 1e-9 && relative < 1e6)) {
        throw ArgumentError(
            fmt::format("--{} takes one length above 0, in proportion to the volume, and not {}", option,
                        to_string(length)),
            {.parameter = option});
    }
    return millimetres;
}

}  // namespace

Vec3<double> direction_of(Side side) {
    constexpr std::array<Vec3<double>, 6> directions{
        {{0, 1, 0}, {0, -1, 0}, {-1, 0, 0}, {1, 0, 0}, {0, 0, 1}, {0, 0, -1}}};
    return directions.at(static_cast<std::size_t>(side));
}

double finest_spacing(const VolumeInfo& volume) {
    const Box box(volume);
    const Eigen::Array3d spacing = box.voxel.colwise().norm().transpose();
    return (box.sides.array() > 1).select(spacing, spacing.maxCoeff()).minCoeff();
}

double diameter_of(const VolumeInfo& volume) {
    const Box box(volume);
    double longest = 0;
    for (const Vector3d& signs :
         {Vector3d(1, 1, 1), Vector3d(-1, 1, 1), Vector3d(1, -1, 1), Vector3d(1, 1, -1)})
        longest = std::max(longest, (box.voxel * box.sides.cwiseProduct(signs)).norm());
    return longest;
}

Camera::Camera(const Render& options, const VolumeInfo& volume)
    : size_(options.size),
      front_(vector_of(direction_of(options.view.value_or(usual_side(Box(volume), has_anatomy(volume)))))),
      top_(front_.z() == 0 ? Vector3d::UnitZ() : Vector3d::UnitY()),
      azimuth_(options.azimuth.degrees()),
      elevation_(options.elevation.degrees()),
      pictures_(options.turn),
      subject_(volume.geometry),
      subject_extent_(volume.extent) {
    // As it is stored, and as `slice` shows it: with the first row on top.
    if (!options.view && !has_anatomy(volume)) top_ = -top_;
    if (std::min(size_.width, size_.height) < 1 || std::max(size_.width, size_.height) > longest_side)
        throw ArgumentError(fmt::format("a picture's sides are from 1 to {}", longest_side),
                            {.parameter = "size"});
    if (!std::isfinite(azimuth_ + elevation_)) throw ArgumentError("the camera's angles must be finite");
    if (options.clip.size() > most_clips)
        throw ArgumentError(fmt::format("there are at most {} planes to clip by", most_clips),
                            {.parameter = "clip"});

    const auto place = [&](const std::optional<Point>& point) {
        return point ? vector_of(point->in_world(volume.geometry)) : Box(volume).centre();
    };
    target_ = place(options.at);
    for (const Render::Clip& clip : options.clip) {
        const double length = vector_of(clip.normal).stableNorm();
        if (!(length > 0 && std::isfinite(length)))
            throw ArgumentError("a plane's normal must be finite, and not 0", {.parameter = "clip"});
        clips_.push_back({vector_of(clip.normal) / length, place(clip.through)});
    }

    const double radius = diameter_of(volume) / 2;
    if (!((target_ - Box(volume).centre()).norm() < 1e4 * radius))
        throw ArgumentError("the point to look at lies far outside the volume", {.parameter = "at"});
    if (options.distance) distance_ = millimetres_of(*options.distance, volume, "distance");
    if (options.perspective && !options.distance) distance_ = radius / std::sin(half_view);
    // The whole sphere is in view, so that the scale stays as the camera turns; but at most a right angle.
    const double half_field = distance_ == 0 ? radius
                              : distance_ < radius * std::numbers::sqrt2
                                  ? distance_
                                  : radius / std::sqrt(1 - radius * radius / (distance_ * distance_));
    pixel_ = (options.pixel ? millimetres_of(*options.pixel, volume, "pixel")
                            : 2 * half_field / static_cast<double>(std::min(size_.width, size_.height))) /
             options.zoom;
    if (options.step) step_ = millimetres_of(*options.step, volume, "step");
    if (options.step && 2 * radius / step_ > most_steps) {
        throw ArgumentError(
            fmt::format("a step of {} takes over a million samples for a ray", to_string(*options.step)),
            {.parameter = "step"});
    }
}

template <class Self, class Visit>
void Camera::visit_numbers(Self& self, Visit visit) {
    const auto each = [&](auto&... numbers) { (visit(numbers), ...); };
    each(self.size_.width, self.size_.height, self.azimuth_, self.elevation_, self.pictures_, self.pixel_,
         self.distance_, self.step_, self.subject_.spacing_known);
    for (int axis = 0; axis < 3; ++axis) {
        each(self.front_[axis], self.top_[axis], self.target_[axis], self.subject_extent_[axis]);
        for (auto& number : self.subject_.affine[axis]) visit(number);
        for (auto& plane : self.clips_) each(plane.normal[axis], plane.point[axis]);
    }
}

std::string Camera::text() const {
    std::string all = std::to_string(clips_.size());
    visit_numbers(*this, [&](auto number) {
        fmt::format_to(std::back_inserter(all), " {}", static_cast<double>(number));
    });
    return all;
}

std::optional<Camera> Camera::parse(std::string_view text) {
    const std::vector<std::string_view> words = text::words(text);
    std::size_t taken = 0;
    bool is_sound = true;
    const auto take = [&]<class T>(T& number) {
        const double found = taken < words.size() ? text::to_number(words[taken++]).value_or(NAN) : NAN;
        is_sound &= std::is_integral_v<T> ? found >= 0 && found < 0x1p31 : std::isfinite(found);
        number = is_sound ? static_cast<T>(found) : T{};
    };
    std::size_t clips = 0;
    take(clips);
    Camera camera;
    camera.clips_.resize(std::min(clips, most_clips));
    visit_numbers(camera, take);
    return is_sound && taken == words.size() && camera.pictures_ > 0 ? std::optional(camera) : std::nullopt;
}

Matrix3d Camera::axes_of(int picture) const {
    const auto [around_sine, around_cosine] = sine_and_cosine(azimuth_ + 360.0 * picture / pictures_);
    const auto [up_sine, up_cosine] = sine_and_cosine(elevation_);
    const Vector3d level = around_cosine * front_ + around_sine * top_.cross(front_);
    Matrix3d axes;
    axes << top_.cross(level), up_sine * level - up_cosine * top_, -(up_cosine * level + up_sine * top_);
    return axes;
}

Geometry Camera::geometry() const {
    const Matrix3d voxel = axes_of(0) * pixel_;
    const Vector3d origin = target_ - voxel * Vector3d(static_cast<double>(size_.width - 1) / 2,
                                                       static_cast<double>(size_.height - 1) / 2, 0);
    Geometry geometry{.spacing_known = subject_.spacing_known};
    for (int row = 0; row < 3 && geometry.spacing_known; ++row)
        geometry.affine[row] = {voxel(row, 0) + 0, voxel(row, 1) + 0, voxel(row, 2) + 0, origin[row]};
    return geometry;
}

std::vector<Scene> Camera::scenes_in(const VolumeInfo& volume) const {
    const Box box(volume);
    const Matrix3d to_index = box.voxel.inverse();
    std::vector<Plane> planes = clips_;
    for (int axis = 0; axis < 3; ++axis) {
        const Vector3d normal = to_index.row(axis).normalized();
        planes.push_back({-normal, box.origin - box.voxel.col(axis) / 2});
        planes.push_back({normal, box.origin + box.voxel.col(axis) * (box.sides[axis] - 0.5)});
    }

    std::vector<Scene> scenes(pictures_);
    for (int picture = 0; picture < pictures_; ++picture) {
        const Matrix3d axes = axes_of(picture);
        Scene& scene = scenes[picture];
        Eigen::Vector3f::Map(scene.centre.data()) = (to_index * (target_ - box.origin)).cast<float>();
        Eigen::Matrix3f::Map(scene.axes.data()) = (to_index * axes).cast<float>();
        for (const auto& [normal, point] : planes) {
            Eigen::Vector4f::Map(&scene.planes.at(std::size_t{4} * scene.plane_count++))
                << (axes.transpose() * normal).cast<float>(),
                static_cast<float>(normal.dot(point - target_));
        }
        scene.middle = {static_cast<float>(size_.width - 1) / 2, static_cast<float>(size_.height - 1) / 2};
        scene.pixel = static_cast<float>(pixel_);
        scene.distance = static_cast<float>(distance_);
        scene.step = static_cast<float>(step_);
    }
    return scenes;
}

}  // namespace volfilter::render
