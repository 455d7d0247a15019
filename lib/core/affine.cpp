#include "core/affine.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/text.hpp"

namespace volfilter {
namespace {

Vec3<double> column(const Affine& affine, int axis) {
    return {affine[0][axis % 3], affine[1][axis % 3], affine[2][axis % 3]};
}

/// At right angles to the two other axes.
Vec3<double> normal(const Affine& affine, int axis) {
    const Vec3<double> a = column(affine, axis + 1);
    const Vec3<double> b = column(affine, axis + 2);
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

}  // namespace

Affine flip_lps(Affine affine) {
    for (int row = 0; row < 2; ++row) {
        for (double& value : affine[row]) value = 0 - value;  // unlike -value, never -0
    }
    return affine;
}

Affine scaled(Affine affine, double factor) {
    for (auto& row : affine) {
        for (double& value : row) value *= factor;
    }
    return affine;
}

Affine product(const Affine& a, const Affine& b) {
    Affine result{};
    for (int row = 0; row < 3; ++row) {
        result[row][3] = a[row][3];
        for (int col = 0; col < 4; ++col) {
            for (int k = 0; k < 3; ++k) result[row][col] += a[row][k] * b[k][col];
        }
    }
    return result;
}

std::optional<Affine> inverse(const Affine& affine) {
    const double volume = determinant(affine);
    const Vec3<double> lengths = Geometry::from_affine(affine).spacing();
    if (!(std::abs(volume) > 1e-9 * lengths.x * lengths.y * lengths.z)) return std::nullopt;
    Affine result{};
    for (int row = 0; row < 3; ++row) {
        for (int col = 0; col < 3; ++col) {
            result[row][col] = normal(affine, row)[col] / volume;
            result[row][3] -= result[row][col] * affine[col][3];
        }
        if (!std::isfinite(result[row][3])) return std::nullopt;
    }
    return result;
}

Affine fill_flat_axes(Affine affine, const Extent& extent) {
    for (int axis = 0; axis < 3; ++axis) {
        if (extent[axis] != 1 || column(affine, axis) != Vec3<double>{}) continue;
        const Vec3<double> across = normal(affine, axis);
        const double length = std::hypot(across.x, across.y, across.z);
        for (int row = 0; row < 3; ++row)
            affine[row][axis] = length > 0 ? across[row] / length : row == axis ? 1 : 0;
    }
    return affine;
}

double determinant(const Affine& affine) {
    const Vec3<double> first = normal(affine, 0);
    return first.x * affine[0][0] + first.y * affine[1][0] + first.z * affine[2][0];
}

Affine shift_by(const Index& offset) {
    Affine shift = Geometry{}.affine;
    for (int axis = 0; axis < 3; ++axis) shift[axis][3] = static_cast<double>(offset[axis]);
    return shift;
}

Affine coarse_to_fine(const Vec3<double>& factor) {
    Affine to_fine{};
    for (int axis = 0; axis < 3; ++axis) {
        to_fine[axis][axis] = factor[axis];
        to_fine[axis][3] = (factor[axis] - 1) / 2;
    }
    return to_fine;
}

Affine coarse_to_fine(const Extent& coarse, const Extent& fine) {
    Vec3<double> factor;
    for (int axis = 0; axis < 3; ++axis)
        factor[axis] = static_cast<double>(fine[axis]) / static_cast<double>(coarse[axis]);
    return coarse_to_fine(factor);
}

Vec3<double> turned(const Affine& affine, const Vec3<double>& vector) {
    Vec3<double> result;
    for (int row = 0; row < 3; ++row) {
        for (int col = 0; col < 3; ++col) result[row] += affine[row][col] * vector[col];
    }
    return result;
}

// Newton's iteration for the polar decomposition: the mean of the matrix and of its inverse transposed.
Affine nearest_rotation(const Affine& affine) {
    Affine rotation = scaled(affine, 1 / std::cbrt(std::abs(determinant(affine))));
    for (int round = 0; round < 48; ++round) {
        const Affine last = rotation;
        const double volume = determinant(last);
        for (int row = 0; row < 3; ++row) {
            for (int col = 0; col < 3; ++col)
                rotation[row][col] = (last[row][col] + normal(last, col)[row] / volume) / 2;
            rotation[row][3] = 0;
        }
        if (rotation == last) break;
    }
    return rotation;
}

std::string affine_text(const Affine& affine) {
    std::string text;
    for (const auto& row : affine) {
        for (const double number : row) text += fmt::format("{}{}", text.empty() ? "" : ",", number);
    }
    return text;
}

std::optional<Affine> parse_affine(std::string_view text) {
    const std::vector<std::string_view> words = text::split(text, ',');
    if (words.size() != 12) return std::nullopt;
    Affine affine{};
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::optional<double> number = text::to_number(words[i]);
        if (!number) return std::nullopt;
        affine[i / 4][i % 4] = *number;
    }
    return affine;
}

}  // namespace volfilter
