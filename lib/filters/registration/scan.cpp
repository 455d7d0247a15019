#include "filters/registration/scan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/affine.hpp"
#include "core/tiling.hpp"
#include "filters/registration/solver_kernel.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::registration {
namespace {

/// As in scan.cl.
struct Shrinking {
    Int3 from;
    Int3 to;
    std::int32_t axis;
    std::int32_t taps;
    std::int32_t reads_mask;
    std::int32_t writes_mask;
};

Kernel scan_kernel(const Target& target, const std::string& name) {
    return solver_kernel(target, "registration/scan.cl", name, {kernel_struct<Shrinking>("Shrinking")});
}

Grid scan_grid(const Target& target, std::int64_t voxels) {
    if (target.uses_cpu_schedule()) return frameworks::cpu_workers(target, {voxels / 16, 1, 1});
    return round_up(voxels, frameworks::group_width * frameworks::group_rows(target));
}

/// Calls `take` with about one in `step` of the finite voxels within the mask.
template <class Take>
void visit_sampled(const ConstVoxelSpan& voxels, const std::byte* mask, std::int64_t step, Take take) {
    visit_type(voxels.type, [&]<class T>(T) {
        const auto* values = reinterpret_cast<const T*>(voxels.data);
        const std::int64_t count = voxel_count(voxels.extent);
        std::uint64_t jitter = 0;  // an even step could fall in with the rows
        for (std::int64_t first = 0; first < count; first += step) {
            jitter = jitter * 6364136223846793005U + 1442695040888963407U;
            const auto offset =
                static_cast<std::int64_t>((jitter >> 32) * static_cast<std::uint64_t>(step) >> 32);
            const std::int64_t at = std::min(first + offset, count - 1);
            const auto value = static_cast<double>(values[at]);
            if ((mask == nullptr || mask[at] != std::byte{0}) && std::isfinite(value)) take(value);
        }
    });
}

/// The voxels that are finite and within the mask, unless those are all.
std::vector<std::uint8_t> measured_voxels(const ConstVoxelSpan& voxels,
                                          const std::optional<ConstVoxelSpan>& mask) {
    const std::int64_t count = voxel_count(voxels.extent);
    const auto* floats = is_integer(voxels.type) ? nullptr : reinterpret_cast<const float*>(voxels.data);
    int has_gaps = 0;
    for (std::int64_t i = 0; floats != nullptr && i < count; ++i)
        has_gaps |= std::isfinite(floats[i]) ? 0 : 1;
    if (!mask && has_gaps == 0) return {};
    std::vector<std::uint8_t> inside(count, 1);
    std::uint8_t* flags = inside.data();
    for (std::int64_t i = 0; mask && i < count; ++i) flags[i] = mask->data[i] != std::byte{0} ? 1 : 0;
    for (std::int64_t i = 0; has_gaps != 0 && i < count; ++i) flags[i] &= std::isfinite(floats[i]) ? 1 : 0;
    return inside;
}

double lanczos_weight(double distance) {
    constexpr double lobes = 3;
    const double angle = std::numbers::pi * distance;
    if (std::abs(distance) >= lobes) return 0;
    return std::abs(angle) < 1e-6 ? 1 : lobes * std::sin(angle) * std::sin(angle / lobes) / (angle * angle);
}

/// The weights of each output along one axis. Near the ends they are those of the voxels that exist.
struct AxisWeights {
    AxisWeights(std::int64_t from, std::int64_t to, double factor, double sigma) {
        // Voxels are taken to be blurred by half of their width already.
        const double lost = 0.5 * std::sqrt(std::max(factor * factor - 1, 0.0));
        const double width = factor < 1 ? 1 : std::max(std::hypot(lost, sigma * factor), 0.3);
        taps = std::min(from, static_cast<std::int64_t>(std::ceil(6 * width)) + 1);
        for (std::int64_t i = 0; i < to; ++i) {
            const double centre =
                std::clamp(factor * (static_cast<double>(i) + 0.5) - 0.5, 0.0, static_cast<double>(from - 1));
            const auto first = std::clamp<std::int64_t>(
                std::llround(centre - 0.5 * static_cast<double>(taps - 1)), 0, from - taps);
            const auto weight = [&](std::int64_t tap) {
                const double distance = (static_cast<double>(first + tap) - centre) / width;
                return factor < 1 ? lanczos_weight(distance) : std::exp(-0.5 * distance * distance);
            };
            double sum = 0;
            for (std::int64_t tap = 0; tap < taps; ++tap) sum += weight(tap);
            for (std::int64_t tap = 0; tap < taps; ++tap)
                weights.push_back(static_cast<float>(weight(tap) / sum));
            firsts.push_back(static_cast<std::int32_t>(first));
        }
    }

    std::int64_t taps;
    std::vector<std::int32_t> firsts;
    std::vector<float> weights;
};

/// The finite values within a mask: from an eighth of `wanted` to about that many, or else all of them.
std::vector<double> some_values(const ConstVoxelSpan& voxels, const std::optional<ConstVoxelSpan>& mask,
                                std::int64_t wanted) {
    const std::byte* flags = mask ? mask->data : nullptr;
    std::vector<double> some;
    for (std::int64_t step = ceil_div(voxel_count(voxels.extent), wanted);; step = ceil_div(step, 8)) {
        some.clear();
        visit_sampled(voxels, flags, step, [&](double value) { some.push_back(value); });
        if (step == 1 || std::ssize(some) >= wanted / 8) return some;
    }
}

/// Of at least one value.
ValueRange range_less_outliers(std::vector<double>& some) {
    const std::ptrdiff_t outliers = std::ssize(some) / 1000;
    const auto at_rank = [&](std::ptrdiff_t rank) {
        std::ranges::nth_element(some, some.begin() + rank);
        return some[rank];
    };
    return {at_rank(outliers), at_rank(std::ssize(some) - 1 - outliers)};
}

}  // namespace

void level_padding(const VoxelSpan& voxels, const std::optional<ConstVoxelSpan>& mask) {
    constexpr double least_gap = 4;  // in ranges of the other values
    constexpr std::ptrdiff_t fewest_others = 100;
    visit_type(voxels.type, [&]<class T>(T) {
        T* values = reinterpret_cast<T*>(voxels.data);
        const auto [width, height, depth] = voxels.extent;
        std::array<T, 8> corners{};
        for (int i = 0; i < 8; ++i) {
            const std::int64_t row = i / 4 * (depth - 1) * height + i / 2 % 2 * (height - 1);
            corners.at(i) = values[row * width + i % 2 * (width - 1)];
        }
        const auto is_common = [&](T value) { return std::ranges::count(corners, value) >= 4; };
        const auto found = std::ranges::find_if(corners, is_common);
        if (found == corners.end()) return;
        const auto padding = static_cast<double>(*found);
        std::vector<double> others = some_values(voxels, mask, 1 << 13);
        std::erase(others, padding);
        if (std::ssize(others) < fewest_others) return;
        const auto [low, high] = range_less_outliers(others);
        if (low < high && std::max(low - padding, padding - high) > least_gap * (high - low))
            std::replace(values, values + voxel_count(voxels.extent), *found, static_cast<T>(low));
    });
}

std::optional<ValueRange> robust_range(const ConstVoxelSpan& voxels,
                                       const std::optional<ConstVoxelSpan>& mask) {
    std::vector<double> some = some_values(voxels, mask, 1 << 15);
    if (some.empty()) return {};
    ValueRange range = range_less_outliers(some);
    if (range.low < range.high) return range;
    // A few spots on a flat ground are all that there is to see.
    visit_sampled(voxels, mask ? mask->data : nullptr, 1, [&](double value) {
        range = {std::min(range.low, value), std::max(range.high, value)};
    });
    return range;
}

Scan translated(const Target& target, const Scan& scan, const std::vector<float>& table, double step) {
    const std::int64_t count = voxel_count(scan.extent);
    Scan result = scan;
    result.values = uncleared<float>(target, count);
    scan_kernel(target, "translate_scan")(scan_grid(target, count), scan.values, count,
                                          Buffer<float>(table, target.device), static_cast<int>(table.size()),
                                          static_cast<float>(1 / step), result.values);
    return result;
}

Scan make_scan(const Target& target, const ConstVoxelSpan& voxels, const std::optional<ConstVoxelSpan>& mask,
               const Affine& affine, const ValueRange& range) {
    constexpr std::int64_t widest_vector = 16;
    const std::int64_t count = voxel_count(voxels.extent);
    const std::int64_t room = round_up(count, widest_vector);
    const RawBuffer raw = RawBuffer::allocate(target.device, room * size_of(voxels.type));
    const Future<void> sent = raw.write_bytes(voxels.data, voxels.voxel_bytes(), {});
    sent.get();

    Scan scan{uncleared<float>(target, room), {}, voxels.extent, affine};
    const double largest = std::max({std::abs(range.low), std::abs(range.high), 1e-36});
    const double unit = std::ldexp(1.0, -std::min(std::ilogb(largest), 120));
    const double gain = range.high > range.low ? 1 / ((range.high - range.low) * unit) : 0;
    scan_kernel(target, "scale_scan")(scan_grid(target, count), raw, static_cast<int>(voxels.type), count,
                                      static_cast<float>(unit), static_cast<float>(range.low * unit),
                                      static_cast<float>(gain), scan.values);
    if (const auto inside = measured_voxels(voxels, mask); !inside.empty())
        scan.mask.emplace(inside, target.device);
    return scan;
}

Extent shrunk_extent(const Extent& extent, const Vec3<double>& factor) {
    Extent result;
    for (int axis = 0; axis < 3; ++axis) {
        const double whole = std::ceil(static_cast<double>(extent[axis]) / factor[axis] - 1e-6);
        result[axis] = std::max<std::int64_t>(1, static_cast<std::int64_t>(whole));
    }
    return result;
}

Scan shrunk(const Target& target, const Scan& scan, const Vec3<double>& factor, double sigma) {
    // x comes last, when least is left, since a CPU has no vectors for it.
    std::vector<int> axes;
    for (const int axis : {2, 1, 0}) {
        if (scan.extent[axis] > 1 && (factor[axis] != 1 || sigma > 0)) axes.push_back(axis);
    }
    const Kernel shrink = scan_kernel(target, "shrink_scan");
    Scan result = scan;
    std::optional<RawBuffer> mask = scan.mask;
    for (const int axis : axes) {
        const Extent from = result.extent;
        result.extent[axis] = shrunk_extent(from, factor)[axis];
        Vec3<double> step{1, 1, 1};
        step[axis] = factor[axis];
        result.affine = product(result.affine, coarse_to_fine(step));

        const AxisWeights along(from[axis], result.extent[axis], factor[axis], sigma);
        const Buffer<std::int32_t> firsts(along.firsts, target.device);
        const Buffer<float> weights(along.weights, target.device);
        const std::int64_t count = voxel_count(result.extent);
        const auto pass = [&](const RawBuffer& input, const RawBuffer& output, bool reads_mask,
                              bool writes_mask) {
            const Shrinking shrinking{
                to_int3(from),      to_int3(result.extent), axis, static_cast<std::int32_t>(along.taps),
                reads_mask ? 1 : 0, writes_mask ? 1 : 0};
            shrink(scan_grid(target, count), input, output, shrinking, firsts, weights);
        };
        const Buffer<float> values = uncleared<float>(target, count);
        pass(result.values, values, false, false);
        result.values = values;
        if (!mask) continue;
        const bool is_last = axis == axes.back();
        if (is_last) result.mask = uncleared<std::uint8_t>(target, count);
        const RawBuffer next = is_last ? RawBuffer(*result.mask) : uncleared<float>(target, count);
        pass(*mask, next, axis == axes.front(), is_last);
        mask = next;
    }
    return result;
}

}  // namespace volfilter::registration
