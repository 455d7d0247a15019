#pragma once

#include "filters/skeleton/voxel_set.hpp"

namespace volfilter::skeleton {

/// Takes the spurs off a skeleton: the branches from a tip to a junction that are shorter than a length. The
/// shortest goes first, and its junction may then be none any more. So of a fork at the end of a branch, one
/// prong stays.
class Pruning {
public:
    /// Whether a spur from a tip to a junction may go.
    using Judge = std::function<bool(const Index& tip, const Index& junction)>;

    /// Throws if the length does not suit the grid.
    Pruning(const Length& length, const VolumeInfo& info);
    /// For spurs of any length, that `judge` agrees to.
    Pruning(Judge judge, const Extent& volume);

    /// For the frame that the skeleton shows. It takes `memory` bytes for itself.
    void apply(VoxelSet& skeleton, std::size_t memory, const std::string& scratch, Messages& messages) const;
    /// Whether a straight way, in voxels, is shorter than the length.
    bool is_short(const Vec3<double>& way) const;

private:
    /// In multiples of the length.
    template <class T>
    double length_of(const Vec3<T>& way) const;
    /// Empty if no spur ends there.
    std::optional<double> spur_at(VoxelSet& skeleton, const Index& tip) const;

    Judge judge_;
    /// Of a step along each axis, likewise.
    Vec3<double> steps_;
    std::array<std::array<double, 3>, 3> cosines_{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    bool is_none_ = false;
};

}  // namespace volfilter::skeleton
