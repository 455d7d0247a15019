#include "filters/transforms/itk_transforms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "filters/geometry/grids.hpp"

namespace volfilter {
namespace itk_kinds {
namespace {

using Numbers = std::vector<double>;

Affine turn_about(int axis, double radians) {
    Vec3<double> vector;
    vector[axis] = std::sin(radians / 2);
    return grids::rotation_of(vector.x, vector.y, vector.z, std::cos(radians / 2));
}

Affine diagonal(double x, double y, double z) {
    return {{{x, 0, 0, 0}, {0, y, 0, 0}, {0, 0, z, 0}}};
}

// Each of these gives the linear part of a transform, from its parameters.

Affine unchanged(const ItkTransform& /*transform*/) {
    return grids::identity;
}

Affine matrix_3d(const ItkTransform& transform) {
    const Numbers& p = transform.parameters;
    return {{{p[0], p[1], p[2], 0}, {p[3], p[4], p[5], 0}, {p[6], p[7], p[8], 0}}};
}

Affine euler_3d(const ItkTransform& transform) {
    const auto turn = [&](int axis) { return turn_about(axis, transform.parameters[axis]); };
    const bool x_first = transform.fixed.size() > 3 && transform.fixed[3] != 0;
    return product(turn(2), x_first ? product(turn(1), turn(0)) : product(turn(0), turn(1)));
}

Affine versor(const ItkTransform& transform) {
    const Numbers& p = transform.parameters;
    const double length = std::hypot(p[0], p[1], p[2]);
    if (length >= 1) return grids::rotation_of(p[0] / length, p[1] / length, p[2] / length, 0);
    return grids::rotation_of(p[0], p[1], p[2], std::sqrt(1 - length * length));
}

Affine quaternion(const ItkTransform& transform) {
    const Numbers& p = transform.parameters;
    return grids::rotation_of(p[0], p[1], p[2], p[3]);
}

Affine similarity_3d(const ItkTransform& transform) {
    return scaled(versor(transform), transform.parameters[6]);
}

Affine scale_3d(const ItkTransform& transform) {
    const Numbers& p = transform.parameters;
    return diagonal(p[0], p[1], p[2]);
}

/// ITK adds these scales and skews to the rotation; it does not multiply by them.
Affine versor_plus_scale(const ItkTransform& transform) {
    const Numbers& p = transform.parameters;
    Affine sum = versor(transform);
    std::size_t skew = 9;
    for (int row = 0; row < 3; ++row) {
        for (int column = 0; column < 3; ++column)
            sum[row][column] += row == column ? p[6 + row] - 1 : skew < p.size() ? p[skew++] : 0;
    }
    return sum;
}

Affine versor_times_scale(const ItkTransform& transform) {
    const Numbers& p = transform.parameters;
    const Affine skew{{{1, p[9], p[10], 0}, {0, 1, p[11], 0}, {0, 0, 1, 0}}};
    return product(versor(transform), product(diagonal(p[6], p[7], p[8]), skew));
}

Affine matrix_2d(const ItkTransform& transform) {
    const Numbers& p = transform.parameters;
    return {{{p[0], p[1], 0, 0}, {p[2], p[3], 0, 0}, {0, 0, 1, 0}}};
}

Affine euler_2d(const ItkTransform& transform) {
    return turn_about(2, transform.parameters[0]);
}

Affine similarity_2d(const ItkTransform& transform) {
    const Numbers& p = transform.parameters;
    return product(diagonal(p[0], p[0], 1), turn_about(2, p[1]));
}

Affine scale_2d(const ItkTransform& transform) {
    return diagonal(transform.parameters[0], transform.parameters[1], 1);
}

struct Kind {
    std::string_view name;
    std::size_t dimensions;
    std::size_t parameters;
    /// Where among the parameters it begins, if there is one.
    std::optional<std::size_t> translation;
    Affine (*linear)(const ItkTransform&);
};

constexpr std::array<Kind, 22> kinds{{
    {"AffineTransform", 3, 12, 9, matrix_3d},
    {"MatrixOffsetTransformBase", 3, 12, 9, matrix_3d},
    {"Rigid3DTransform", 3, 12, 9, matrix_3d},
    {"Euler3DTransform", 3, 6, 3, euler_3d},
    {"VersorTransform", 3, 3, {}, versor},
    {"VersorRigid3DTransform", 3, 6, 3, versor},
    {"QuaternionRigidTransform", 3, 7, 4, quaternion},
    {"Similarity3DTransform", 3, 7, 3, similarity_3d},
    {"ScaleTransform", 3, 3, {}, scale_3d},
    {"ScaleVersor3DTransform", 3, 9, 3, versor_plus_scale},
    {"ScaleSkewVersor3DTransform", 3, 15, 3, versor_plus_scale},
    {"ComposeScaleSkewVersor3DTransform", 3, 12, 3, versor_times_scale},
    {"TranslationTransform", 3, 3, 0, unchanged},
    {"IdentityTransform", 3, 0, {}, unchanged},
    {"AffineTransform", 2, 6, 4, matrix_2d},
    {"MatrixOffsetTransformBase", 2, 6, 4, matrix_2d},
    {"Euler2DTransform", 2, 3, 1, euler_2d},
    {"Rigid2DTransform", 2, 3, 1, euler_2d},
    {"Similarity2DTransform", 2, 4, 2, similarity_2d},
    {"ScaleTransform", 2, 2, {}, scale_2d},
    {"TranslationTransform", 2, 2, 0, unchanged},
    {"IdentityTransform", 2, 0, {}, unchanged},
}};

const Kind* kind_of(const ItkTransform& transform) {
    const std::string name = text::lower(transform.kind);
    for (const Kind& kind : kinds) {
        for (const char* precision : {"double", "float"}) {
            if (name == fmt::format("{0}_{1}_{2}_{2}", text::lower(kind.name), precision, kind.dimensions))
                return &kind;
        }
    }
    return nullptr;
}

Affine affine_as(const Kind& kind, const ItkTransform& transform, const std::string& path) {
    if (transform.parameters.size() != kind.parameters) {
        throw FileError(fmt::format("{} is cut short or damaged: its {} has {} parameters, not {}", path,
                                    kind.name, transform.parameters.size(), kind.parameters));
    }
    // Early versions of ITK wrote no centre for a scaling.
    const bool may_lack_centre =
        kind.linear == unchanged || (kind.name == "ScaleTransform" && transform.fixed.empty());
    if (transform.fixed.size() < kind.dimensions && !may_lack_centre)
        throw FileError(fmt::format("{} is cut short or damaged: its {} has no centre", path, kind.name));

    Vec3<double> centre;
    for (std::size_t i = 0; i < std::min(kind.dimensions, transform.fixed.size()); ++i)
        centre[static_cast<int>(i)] = transform.fixed[i];
    Affine affine = grids::about(centre, kind.linear(transform));
    for (std::size_t i = 0; kind.translation && i < kind.dimensions; ++i)
        affine[i][3] += transform.parameters[*kind.translation + i];
    return affine;
}

}  // namespace
}  // namespace itk_kinds

std::optional<Affine> affine_of(const ItkTransform& transform, const std::string& path) {
    const itk_kinds::Kind* kind = itk_kinds::kind_of(transform);
    return kind != nullptr ? std::optional(itk_kinds::affine_as(*kind, transform, path)) : std::nullopt;
}

ItkTransform as_itk_transform(const Affine& affine, int dimensions) {
    ItkTransform transform{
        fmt::format("AffineTransform_double_{0}_{0}", dimensions), {}, std::vector<double>(dimensions)};
    for (int row = 0; row < dimensions; ++row)
        std::copy_n(affine[row].begin(), dimensions, std::back_inserter(transform.parameters));
    for (int row = 0; row < dimensions; ++row) transform.parameters.push_back(affine[row][3]);
    return transform;
}

}  // namespace volfilter
