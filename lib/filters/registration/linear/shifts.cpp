#include "filters/registration/linear/shifts.hpp"

#include <unsupported/Eigen/FFT>

#include <algorithm>
#include <cmath>
#include <complex>

namespace volfilter::registration::linear {
namespace {

/// About how many shifts are tried, which sets the spacing.
constexpr double most_shifts = 1 << 19;

Index index_of(std::int64_t number, const Extent& extent) {
    return {number % extent.x, number / extent.x % extent.y, number / (extent.x * extent.y)};
}

std::int64_t number_of(const Index& at, const Extent& extent) {
    return at.x + extent.x * (at.y + extent.y * at.z);
}

/// Calls `visit` with the first voxel and the stride of each line along an axis.
template <class Visit>
void for_each_line(const Extent& extent, int axis, Visit visit) {
    const std::int64_t stride = axis == 0 ? 1 : axis == 1 ? extent.x : extent.x * extent.y;
    for (std::int64_t block = 0; block < voxel_count(extent); block += stride * extent[axis]) {
        for (std::int64_t first = block; first < block + stride; ++first) visit(first, stride);
    }
}

/// Over five voxels along each axis.
std::vector<float> window_sums(std::vector<float> values, const Extent& extent) {
    for (int axis = 0; axis < 3; ++axis) {
        std::vector<float> line(extent[axis] + 4);
        for_each_line(extent, axis, [&, side = extent[axis], own = line.data()](auto first, auto stride) {
            float* at = values.data() + first;
            for (std::int64_t i = 0; i < side; ++i) own[i + 2] = at[i * stride];
            for (std::int64_t i = 0; i < side; ++i)
                at[i * stride] = own[i] + own[i + 1] + own[i + 2] + own[i + 3] + own[i + 4];
        });
    }
    return values;
}

/// The part of a lattice that holds a subject.
struct Sheet {
    Sheet(const Subject& subject, const Map& lattice) {
        Eigen::AlignedBox3d bounds;
        for (int i = 0; i < 8; ++i)
            bounds.extend(lattice.inverse() * subject.box * to_point({i & 1, i >> 1 & 1, i >> 2}));
        for (int axis = 0; axis < (subject.is_flat() ? 2 : 3); ++axis)
            extent[axis] = std::max<std::int64_t>(std::llround(bounds.sizes()[axis]), 1);
        to_world = lattice * shift_of(bounds.center() - to_point(extent - Extent{1, 1, 1}) / 2);
    }

    Extent extent{1, 1, 1};
    Map to_world;
};

/// A scan's values on a sheet, less their local mean and over their local spread; 0 outside it.
std::vector<float> detail_of(const Scan& scan, const Sheet& sheet) {
    const std::vector<float> voxels = scan.values.read().get();
    const std::vector<std::uint8_t> flags = scan.mask ? scan.mask->read().get() : std::vector<std::uint8_t>();
    const Affine to_index = to_affine(to_map(scan.affine).inverse() * sheet.to_world);
    std::vector<float> values(voxel_count(sheet.extent));
    std::vector<float> inside(values.size());
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
        const Index at = index_of(i, sheet.extent);
        Index nearest;
        for (int axis = 0; axis < (scan.extent.z == 1 ? 2 : 3); ++axis) {
            double place = to_index[axis][3];
            for (int from = 0; from < 3; ++from)
                place += to_index[axis][from] * static_cast<double>(at[from]);
            nearest[axis] = std::llround(place);
        }
        if (!Region{{}, scan.extent}.contains({nearest, {1, 1, 1}})) continue;
        const std::int64_t number = number_of(nearest, scan.extent);
        inside[i] = flags.empty() || flags[number] != 0 ? 1 : 0;
        values[i] = inside[i] * voxels[number];
    }
    const std::vector<float> counts = window_sums(inside, sheet.extent);
    std::vector<float> sums = window_sums(values, sheet.extent);
    double variance = 1e-20;
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (inside[i] > 0) values[i] -= sums[i] / counts[i];
        sums[i] = values[i] * values[i];
        variance += sums[i] / static_cast<double>(values.size());
    }
    sums = window_sums(std::move(sums), sheet.extent);
    // Noise on a flat ground is not made as loud as the rest.
    const auto floor = static_cast<float>(0.1 * variance);
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (inside[i] > 0) values[i] /= std::sqrt(sums[i] / counts[i] + floor);
    }
    return values;
}

std::int64_t quick_length(std::int64_t least) {
    for (;; ++least) {
        std::int64_t rest = least;
        for (const int factor : {2, 3, 5}) {
            while (rest % factor == 0) rest /= factor;
        }
        if (rest == 1) return least;
    }
}

void fourier_transform(std::vector<std::complex<float>>& values, const Extent& extent, bool is_inverse) {
    Eigen::FFT<float> fft;
    for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t side = extent[axis];
        if (side == 1) continue;
        std::vector<std::complex<float>> line(side);
        std::vector<std::complex<float>> result(side);
        for_each_line(extent, axis, [&](std::int64_t first, std::int64_t stride) {
            for (std::int64_t i = 0; i < side; ++i) line[i] = values[first + i * stride];
            if (is_inverse) {
                fft.inv(result.data(), line.data(), side);
            } else {
                fft.fwd(result.data(), line.data(), side);
            }
            for (std::int64_t i = 0; i < side; ++i) values[first + i * stride] = result[i];
        });
    }
}

/// How far the sum of products stands out from what chance gives over so many voxels, for each place of the
/// last voxel of `first` in a grid that begins with `second`.
std::vector<float> shift_scores(const std::vector<float>& first, const Extent& first_extent,
                                const std::vector<float>& second, const Extent& second_extent,
                                const Extent& extent) {
    // The imaginary part of (a + ib) convolved with itself is twice a convolved with b.
    std::vector<std::complex<float>> both(voxel_count(extent));
    for (std::int64_t i = 0; i < std::ssize(first); ++i)
        both[number_of(index_of(i, first_extent), extent)].real(first[first.size() - 1 - i]);
    for (std::int64_t i = 0; i < std::ssize(second); ++i)
        both[number_of(index_of(i, second_extent), extent)].imag(second[i]);
    fourier_transform(both, extent, false);
    for (std::complex<float>& value : both) value *= value;
    fourier_transform(both, extent, true);

    const auto least = static_cast<std::int64_t>(std::min(first.size(), second.size()) / 50);
    std::vector<float> scores(both.size());
    for (std::int64_t i = 0; i < std::ssize(scores); ++i) {
        const Index last = index_of(i, extent);
        std::int64_t shared = 1;
        for (int axis = 0; axis < 3; ++axis) {
            const std::int64_t begin = std::max<std::int64_t>(last[axis] + 1 - first_extent[axis], 0);
            shared *= std::max<std::int64_t>(std::min(last[axis] + 1, second_extent[axis]) - begin, 0);
        }
        if (shared > least) scores[i] = std::abs(both[i].imag()) / std::sqrt(static_cast<float>(shared));
    }
    return scores;
}

}  // namespace

std::vector<Map> likely_shifts(const Target& target, const Subject& own, const Subject& other, int count) {
    Map lattice = Map::Identity();
    lattice.linear() = own.box.linear().colwise().normalized();
    // Finer detail than this would not survive a slight turn.
    double spacing = std::max({finest_spacing(own.scan), finest_spacing(other.scan), own.size / 160});
    lattice.scale(spacing);
    const auto shifts = [&] {
        return Sheet(own, lattice).extent + Sheet(other, lattice).extent - Extent{1, 1, 1};
    };
    for (; to_point(shifts()).prod() > most_shifts; spacing *= 1.05) lattice.scale(1.05);
    Extent extent = shifts();
    for (int axis = 0; axis < 3; ++axis) extent[axis] = quick_length(extent[axis]);

    const Sheet first(own, lattice);
    const Sheet second(other, lattice);
    std::vector<float> scores =
        shift_scores(detail_of(at_spacing(target, own.scan, spacing), first), first.extent,
                     detail_of(at_spacing(target, other.scan, spacing), second), second.extent, extent);
    const Point from = first.to_world * to_point(first.extent - Extent{1, 1, 1});
    std::vector<Map> found;
    while (std::ssize(found) < count) {
        const auto peak = std::max_element(scores.data(), scores.data() + scores.size());
        if (!(*peak > 0)) break;
        const Index at = index_of(peak - scores.data(), extent);
        found.push_back(shift_of(second.to_world * to_point(at) - from));
        const Region around = Region{at, {1, 1, 1}}.grown({3, 3, 3});
        for (std::int64_t i = 0; i < voxel_count(around.extent); ++i) {
            const Index near = around.start + index_of(i, around.extent);
            if (Region{{}, extent}.contains({near, {1, 1, 1}})) scores[number_of(near, extent)] = 0;
        }
    }
    return found;
}

}  // namespace volfilter::registration::linear
