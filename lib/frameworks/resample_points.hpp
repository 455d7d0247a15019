#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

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

    const Argument& argument(std::int64_t time) const { return arguments_[time % std::ssize(arguments_)]; }
    /// Whether points lie between the voxels of an axis of the input, at any time point.
    bool spans(int axis) const { return spans_[axis]; }
    bool spans_any() const { return spans(0) || spans(1) || spans(2); }
    /// Whether each axis of the output runs along the same axis of the input.
    bool is_aligned() const;
    /// Whether each slice of the output samples one slice of the input, all at the same x and y, and between
    /// its voxels along both.
    bool keeps_slices() const;
    /// The most voxels along x of the input for one along x of the output.
    double row_step() const;
    /// The most voxels along x or y of the input for one along x and one along y of the output.
    double diagonal_step() const;
    /// Empty unless the output's voxels are the input's, moved.
    std::optional<Rearrangement> as_rearrangement() const;

    /// What the points of `output` read. Its extent depends on nothing but that of `output`, so that a few
    /// bricks tell the planner what all will need.
    Region needs(const Region& output) const { return needs(output, spans_); }
    /// The same, with an extent that also stays when all points move by one distance.
    Region needs_wherever(const Region& output) const { return needs(output, {true, true, true}); }

private:
    Region needs(const Region& output, const Vec3<bool>& spans) const;
    void set_axis(Argument& argument, int axis, const std::array<double, 4>& row) const;
    void cover_all_times();

    /// One for all time points, or one for each.
    std::vector<Argument> arguments_;
    Vec3<bool> spans_{};
    Interpolation interpolation_;
    double fill_;
    bool displaced_;
    Extent output_;
    /// How far points lie from those of the first matrix, by a displacement or another matrix, in fixed
    /// point.
    Index least_{};
    Index most_{};
};

}  // namespace volfilter::frameworks
