#pragma once

#include <optional>
#include <span>

#include "volfilter/span.hpp"

namespace volfilter::bias {

/// The voxels that a field is fitted to. They are picked and not averaged, because a mean would mix the
/// tissues whose peaks the fit sharpens.
struct SampleGrid {
    /// Where the grid is not given, it has at most so many samples.
    static constexpr std::int64_t usual_count = 1 << 18;

    Index first;
    Extent step;
    Extent extent;

    /// In the middle of the box, where ITK's ShrinkImageFilter takes them.
    static SampleGrid over(const Region& box, const Extent& step);
    /// The finest with the usual count, and with steps of about one length along all axes.
    static SampleGrid for_spacing(const Region& box, const Vec3<double>& spacing);

    std::int64_t position(int axis, std::int64_t sample) const { return first[axis] + sample * step[axis]; }
};

/// Adds `weight` times each of the voxels of `region` that is a sample to its place in `sums`. A weight of 1
/// replaces the sums, since a pass that has run out of memory gives its first regions again.
void add_samples(const SampleGrid& grid, const Region& region, const ConstVoxelSpan& voxels, float weight,
                 std::span<float> sums);
/// Sets the places of those that are within a mask of bytes.
void mark_samples(const SampleGrid& grid, const Region& region, const ConstVoxelSpan& mask,
                  std::span<std::uint8_t> marks);

/// What a fit has to go by.
struct Usable {
    std::int64_t count = 0;
    /// Whether the finite samples within the mask are all equal, and there is one.
    bool is_constant = false;
};

/// Replaces each sample that can be used by its logarithm, less a constant, and all others by NaN. With no
/// marks, those that stand out from the background are within the mask.
Usable take_logarithms(std::span<float> samples, std::span<const std::uint8_t> marks);

}  // namespace volfilter::bias
