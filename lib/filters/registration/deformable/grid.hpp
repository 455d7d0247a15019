#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "volfilter/extend/stage.hpp"

/// The grids of the deformable solver, as kernels/registration/deformable/grid.cl takes them.
namespace volfilter::registration::deformable {

/// Floats before the first row of a level's volumes, and after the last.
inline constexpr std::int64_t margin = 16;

struct Level {
    Int3 extent{};
    std::int32_t pitch = 0;
    Int3 tile{};
    /// Of tiles along z, for a launch that takes only some.
    std::int32_t first_layer = 0;

    Level() = default;
    Level(const Target& target, const Extent& size);

    /// One work-group for each tile of some layers.
    Grid work_items(const Target& target, std::int64_t layers) const;
    std::int64_t voxels() const { return std::int64_t{extent[0]} * extent[1] * extent[2]; }
};

/// The elements that a volume takes on a level of this extent.
std::int64_t padded_count(const Extent& extent, int components);

struct Matrix {
    explicit Matrix(const Affine& affine);

    std::array<std::array<float, 4>, 3> rows{};
};

struct Strides {
    std::int32_t first;
    Int3 steps;
};

/// The order in which the solver holds the axes of the fixed scan. It is the scan's own, unless that would
/// make rows or slices so short that most of the work went into padding.
class AxisOrder {
public:
    explicit AxisOrder(const Extent& scan);

    Extent of(const Extent& scan) const;
    /// From the solver's index to the scan's.
    Affine to_scan() const;
    /// Of the solver's voxels in a packed scan, and of the scan's in a level.
    Strides in_scan(const Extent& scan) const;
    Strides in_level(const Level& level) const;

private:
    std::array<int, 3> axes_{0, 1, 2};
};

/// By how much each level shrinks the scan, from the coarsest to the last, which is the scan itself. Voxels
/// double in size from level to level, and become as near to cubes as they can.
std::vector<Vec3<double>> level_factors(const Extent& extent, const Vec3<double>& spacing);

}  // namespace volfilter::registration::deformable
