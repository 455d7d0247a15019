#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "frameworks/rearrange.hpp"
#include "volfilter/extend/resample.hpp"

namespace volfilter::frameworks {

/// The points that an output samples, in the fixed point that kernels compute them in.
class SamplePoints {
public:
    /// `Sampling` in resample_points.cl.
    struct Argument {
        std::array<std::int64_t, 3> origin;
        std::array<std::array<std::int64_t, 3>, 3> step;
        std::array<std::array<float, 3>, 3> per_unit;
        Int3 side;
        Int3 span;
        std::int32_t fill;
    };

    /// Throws if the points lie too far off, or cannot be had within a thousandth of a voxel.
    SamplePoints(const Resampling& how, const Extent& input, const VolumeInfo& output);

    const Argument& argument() const { return argument_; }
    /// Whether points lie between the voxels of an axis of the input.
    bool spans(int axis) const { return argument_.span[axis] != 0; }
    bool spans_any() const { return spans(0) || spans(1) || spans(2); }
    /// Whether each axis of the output runs along the same axis of the input.
    bool is_aligned() const;
    /// Whether each slice of the output samples one slice of the input, and all at the same x and y.
    bool keeps_slices() const;
    /// Voxels along x of the input for one along x of the output.
    double row_step() const;
    /// The most voxels along x or y of the input for one along x and one along y of the output.
    double diagonal_step() const;
    /// Empty unless the output's voxels are the input's, moved.
    std::optional<Rearrangement> as_rearrangement() const;

    /// What the points of `output` read. Its extent depends on nothing but that of `output`, so that a few
    /// bricks tell the planner what all will need.
    Region needs(const Region& output) const;

private:
    void set_axis(int axis, const std::array<double, 4>& row, const Extent& output);

    Argument argument_{};
    Interpolation interpolation_;
    double fill_;
    bool displaced_;
    Extent output_;
    /// The bounds of the displacement, in fixed point.
    Index least_{};
    Index most_{};
};

}  // namespace volfilter::frameworks
