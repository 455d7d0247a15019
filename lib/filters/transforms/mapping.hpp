#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "volfilter/filters/geometry.hpp"

namespace volfilter {
namespace transforms {

/// No component of a field's vectors lies beyond these.
struct Bounds {
    Vec3<double> least;
    Vec3<double> most;
};

/// A matrix, a displacement field or a B-spline, in the coordinates of the transform that it is a part of.
struct Link {
    /// The matrix, or the way from an index of `vectors` to its point.
    Affine affine;
    /// float32. With two channels, it is the same at every z.
    Volume vectors{};
    /// 0 for a field.
    int spline_order = 0;
    std::optional<Bounds> bounds{};

    bool is_matrix() const { return vectors.empty(); }
};

/// What a registration has found: a point p of `from` goes to linear(p + forwards(p)) of `to`, and a point q
/// comes back to inverse(linear)(q + backwards(q)).
struct Found {
    struct Field {
        /// float32 in three channels, which are LPS; or empty.
        Volume vectors{};
        std::optional<Bounds> bounds{};
    };

    VolumeInfo from;
    VolumeInfo to;
    Affine linear;  ///< in RAS
    Field forwards{};
    Field backwards{};
};

/// Whether `Matrix::read` is the one to read it, and not the readers of volumes.
bool is_transform_file(const std::string& path);

Transform::Matrix matrix_of(Found found);

}  // namespace transforms

/// What a `Transform::Matrix` stands for. Unless it has links, a field, a name or something found, that is
/// `linear`.
struct detail::Mapping {
    /// What its matrices do together.
    Affine linear = Geometry{}.affine;
    /// In the order in which a point goes through them.
    std::vector<transforms::Link> links{};
    std::optional<Operand> field{};
    std::string name{};
    bool is_inverse_of_name = false;
    std::optional<transforms::Found> found{};

    std::optional<Transform::Convention> convention{};
    bool is_minc = false;
    /// Whether it is a transform of the plane.
    bool is_flat = false;

    std::string path{};
    /// As on the command line, if it can be said there.
    std::string word{};
    std::vector<std::string> files{};

    /// For messages.
    std::string called() const { return !word.empty() ? word : field ? "the field" : "the matrix"; }
};

}  // namespace volfilter
