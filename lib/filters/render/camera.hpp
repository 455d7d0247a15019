#pragma once

#include <Eigen/Core>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "volfilter/filters/render.hpp"

namespace volfilter::render {

inline constexpr std::size_t most_clips = 8;

/// `Scene` in rays.cl.
struct Scene {
    std::array<float, 3> centre{};
    std::array<float, 9> axes{};
    std::array<float, 4 * (6 + most_clips)> planes{};
    std::int32_t plane_count = 0;
    std::array<float, 2> middle{};
    float pixel = 0;
    float distance = 0;
    float step = 0;
    std::int32_t nearest = 0;
    std::int32_t block_shift = 0;
    float missing = 0;
};

/// The direction in RAS in which a side of the patient lies.
Vec3<double> direction_of(Render::Side side);

/// The least spacing along the axes that have more than one voxel.
double finest_spacing(const VolumeInfo& volume);
/// The diameter of the least sphere about the volume's centre that holds it, in millimetres.
double diameter_of(const VolumeInfo& volume);

/// Where the rays of a rendering run in the world.
class Camera {
public:
    /// Throws if a parameter makes no sense for the volume.
    Camera(const Render& options, const VolumeInfo& volume);

    /// All that it holds, and the camera that such a text stands for.
    std::string text() const;
    static std::optional<Camera> parse(std::string_view text);

    /// Of the first picture. Its x runs to the right, its y down and its z away from the camera, so that it
    /// is right-handed and shows the patient unmirrored with its first row on top.
    Geometry geometry() const;
    /// Of the volume that it was set up for.
    const Geometry& subject() const { return subject_; }
    const Extent& subject_extent() const { return subject_extent_; }
    int pictures() const { return pictures_; }
    Extent extent() const { return {size_.width, size_.height, 1}; }
    /// For each picture of the turn, in the voxels of any volume in the same world.
    std::vector<Scene> scenes_in(const VolumeInfo& volume) const;

private:
    Camera() = default;
    template <class Self, class Visit>
    static void visit_numbers(Self& self, Visit visit);

    /// Its columns are right, down and ahead, in RAS.
    Eigen::Matrix3d axes_of(int picture) const;

    struct Plane {
        Eigen::Vector3d normal;
        Eigen::Vector3d point;
    };

    PictureSize size_;
    /// Before it is turned: the direction in which it stands, and the one that is up.
    Eigen::Vector3d front_;
    Eigen::Vector3d top_;
    double azimuth_ = 0;
    double elevation_ = 0;
    int pictures_ = 1;
    Geometry subject_;
    Extent subject_extent_;
    Eigen::Vector3d target_;
    double pixel_ = 0;
    double distance_ = 0;
    double step_ = 0;
    std::vector<Plane> clips_;
};

}  // namespace volfilter::render
