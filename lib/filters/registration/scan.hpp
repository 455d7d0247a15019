#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "volfilter/buffer.hpp"
#include "volfilter/extend/stage.hpp"
#include "volfilter/filters/registration.hpp"

namespace volfilter::registration {

/// A solver is never given `automatic`.
using Metric = Similarity;

/// One frame on a device, as the solvers take it.
struct Scan {
    /// Packed and finite. Nearly all lie within 0 to 1, and all within -2 to 8. The buffer may be a little
    /// longer than the volume.
    Buffer<float> values;
    /// 1 where the metric is measured, and 0 elsewhere. A voxel that was not finite is outside, and holds 0.
    std::optional<Buffer<std::uint8_t>> mask;
    Extent extent;
    /// From an index to RAS millimetres.
    Affine affine;
};

/// The values that a scan holds as 0 and 1.
struct ValueRange {
    double low = 0;
    double high = 1;
};

/// The range of the finite voxels within a mask, less a few outliers. It is empty if there is no such voxel,
/// and its ends are equal only if they all are. Both spans are packed, and a mask has 8 bits.
std::optional<ValueRange> robust_range(const ConstVoxelSpan& voxels,
                                       const std::optional<ConstVoxelSpan>& mask);

/// Scanners pad what they have not measured with one value, such as -32768. If half of the corners hold a
/// value so far from all others that it would leave them no contrast, it becomes the least of them. Spans are
/// as above.
void level_padding(const VoxelSpan& voxels, const std::optional<ConstVoxelSpan>& mask);

/// Sends packed voxels of a native type to the device, and converts them there. The host's memory is free
/// once it returns. Scans that are compared by squared differences need the same range.
Scan make_scan(const Target& target, const ConstVoxelSpan& voxels, const std::optional<ConstVoxelSpan>& mask,
               const Affine& affine, const ValueRange& range);

/// The scan with other values: entry i of the table, which has two or more, is for the value `i * step`.
Scan translated(const Target& target, const Scan& scan, const std::vector<float>& table, double step);

/// The grid of `shrunk`. Its voxel i lies at the scan's index `factor * i + (factor - 1) / 2`.
Extent shrunk_extent(const Extent& extent, const Vec3<double>& factor);

/// The scan on a grid that is coarser by factors of 1 or more, which need not be whole. It is smoothed by a
/// Gaussian that makes up for that, and by one of `sigma` of the new voxels besides. An axis of one voxel is
/// left as it is. Where nothing changes, the result shares the scan's buffers. A factor under 1 makes
/// its axis finer instead, by Lanczos' weights and with no smoothing.
Scan shrunk(const Target& target, const Scan& scan, const Vec3<double>& factor, double sigma = 0);

inline Scan shrunk(const Target& target, const Scan& scan, const Extent& factor, double sigma = 0) {
    const auto real = [&](int axis) { return static_cast<double>(factor[axis]); };
    return shrunk(target, scan, Vec3<double>{real(0), real(1), real(2)}, sigma);
}

/// A buffer whose contents start undefined.
template <class T>
Buffer<T> uncleared(const Target& target, std::int64_t count) {
    const RawBuffer raw = RawBuffer::allocate(target.device, static_cast<std::size_t>(count) * sizeof(T));
    return Buffer<T>::adopt(target.device, raw.native());
}

}  // namespace volfilter::registration
