#include "frameworks/resample_points.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace volfilter::frameworks {
namespace {

constexpr int fraction_bits = 32;
constexpr std::int64_t one_voxel = std::int64_t{1} << fraction_bits;
/// Leaves room in a 32-bit position for the distance between two.
constexpr double farthest_point = 0x1p29;
/// How far the rounding of steps may carry a point, in voxels.
constexpr double most_drift = 8e-4;

std::int64_t to_fixed(double voxels) {
    return std::llround(std::ldexp(voxels, fraction_bits));
}

double from_fixed(std::int64_t fixed) {
    return std::ldexp(static_cast<double>(fixed), -fraction_bits);
}

/// Headers hold geometry as floats, so grids that are meant to coincide differ by a little. The simple
/// fraction that a value stands for, if taking it `times` times moves a point by next to nothing.
std::optional<double> simple_fraction(double value, double times) {
    const double simple = std::round(value * 16) / 16;
    return std::abs(simple - value) * times <= 4e-5 ? std::optional(simple) : std::nullopt;
}

}  // namespace

SamplePoints::SamplePoints(const Resampling& how, const Extent& input, const VolumeInfo& output)
    : interpolation_(how.interpolation),
      fill_(how.fill),
      displaced_(how.displacement.has_value()),
      output_(output.extent) {
    argument_.side = to_int3(input);
    argument_.fill = fill_bits(how.fill, output.type);
    for (int axis = 0; axis < 3; ++axis) {
        const std::array<double, 4>& row = how.to_input[axis];
        double least = 0;
        double most = 0;
        double farthest = 0;
        for (int i = 0; i < 3; ++i) {
            farthest += std::abs(row[i]) * static_cast<double>(output.extent[i] - 1);
            if (!displaced_) continue;
            const double factor = how.displacement->to_voxels[axis][i];
            argument_.per_unit[axis][i] = static_cast<float>(factor);
            const double a = factor * how.displacement->least[i];
            const double b = factor * how.displacement->most[i];
            const double rounding = 1e-5 * std::max(std::abs(a), std::abs(b)) + 1e-8;
            least += std::min(a, b) - rounding;
            most += std::max(a, b) + rounding;
        }
        if (!(std::max(std::abs(row[3]), farthest) + std::max(most, -least) <= farthest_point)) {
            throw ArgumentError(
                fmt::format("it samples points that lie past the limit of {} voxels from the input",
                            static_cast<std::int64_t>(farthest_point)));
        }
        least_[axis] = to_fixed(least);
        most_[axis] = to_fixed(most);
        set_axis(axis, row, output.extent);
    }
}

void SamplePoints::set_axis(int axis, const std::array<double, 4>& row, const Extent& output) {
    bool simple = true;
    std::int64_t fractions = 0;
    double drift = 0;
    double shortfall = 0;
    for (int i = 0; i < 3; ++i) {
        if (output[i] == 1) continue;
        const auto times = static_cast<double>(output[i] - 1);
        const std::optional<double> snapped = simple_fraction(row[i], times);
        const std::int64_t step = to_fixed(snapped.value_or(row[i]));
        argument_.step[axis][i] = step;
        fractions |= step % one_voxel;
        if (snapped) continue;
        simple = false;
        drift += std::abs(row[i] - from_fixed(step)) * times;
        shortfall += std::max(row[i] - from_fixed(step), 0.0) * times;
    }
    if (drift > most_drift) {
        throw ArgumentError(fmt::format(
            "a result of {} is past the limit: its sides may add up to 6 million voxels", to_string(output)));
    }
    // No point may come out below the true one, or some of those half-way between voxels would go down.
    const std::optional<double> snapped = simple ? simple_fraction(row[3], 1) : std::nullopt;
    argument_.origin[axis] = to_fixed(snapped.value_or(row[3] + shortfall + 0x1p-28));
    fractions |= argument_.origin[axis] % one_voxel;
    argument_.span[axis] = (fractions != 0 || displaced_) && argument_.side[axis] > 1 ? 1 : 0;
}

bool SamplePoints::is_aligned() const {
    for (int axis = 0; axis < 3; ++axis) {
        if (argument_.step[axis][(axis + 1) % 3] != 0 || argument_.step[axis][(axis + 2) % 3] != 0)
            return false;
    }
    return !displaced_;
}

bool SamplePoints::keeps_slices() const {
    const auto& step = argument_.step;
    return !displaced_ && !spans(2) && step[0][2] == 0 && step[1][2] == 0 && step[2][0] == 0 &&
           step[2][1] == 0;
}

double SamplePoints::row_step() const {
    return std::abs(from_fixed(argument_.step[0][0]));
}

double SamplePoints::diagonal_step() const {
    const auto along = [](const auto& step) { return from_fixed(std::abs(step[0]) + std::abs(step[1])); };
    return std::max(along(argument_.step[0]), along(argument_.step[1]));
}

std::optional<Rearrangement> SamplePoints::as_rearrangement() const {
    if (displaced_) return std::nullopt;
    std::array order{0, 1, 2};
    do {
        Rearrangement how{.axis = {order[0], order[1], order[2]}, .fill = fill_};
        bool fits = true;
        for (int i = 0; i < 3; ++i) {
            const auto& step = argument_.step[order[i]];
            fits = fits && !spans(order[i]) && (std::abs(step[i]) == one_voxel || output_[i] == 1) &&
                   step[(i + 1) % 3] == 0 && step[(i + 2) % 3] == 0;
            how.first[i] = (argument_.origin[order[i]] + one_voxel / 2) >> fraction_bits;
            how.direction[i] = step[i] < 0 ? -1 : 1;
        }
        if (fits) return how;
    } while (std::next_permutation(order.begin(), order.end()));
    return std::nullopt;
}

Region SamplePoints::needs(const Region& output) const {
    Region region;
    for (int axis = 0; axis < 3; ++axis) {
        std::int64_t lowest = argument_.origin[axis] + least_[axis];
        std::int64_t range = most_[axis] - least_[axis];
        for (int i = 0; i < 3; ++i) {
            const std::int64_t step = argument_.step[axis][i];
            lowest += step * (step < 0 ? output.end()[i] - 1 : output.start[i]);
            range += std::abs(step) * (output.extent[i] - 1);
        }
        // Voxels around the one below a point.
        std::int64_t before = 0;
        std::int64_t after = argument_.span[axis];
        const std::int64_t side = argument_.side[axis];
        if (interpolation_ == Interpolation::nearest) {
            lowest += one_voxel / 2;
            after = 0;
        } else if (interpolation_ == Interpolation::cubic && spans(axis)) {
            before = 2;  // one more than its taps on either side, for those that are mirrored
            after = 3;
        } else if (interpolation_ == Interpolation::hardware) {
            ++after;
        }
        std::int64_t length = ((range + one_voxel - 1) >> fraction_bits) + 1 + before + after;
        // Whole rows and slices can be mapped, or read from a stream.
        if (length > (axis < 2 ? side / 8 * 7 : side)) length = side;
        region.start[axis] = std::clamp<std::int64_t>((lowest >> fraction_bits) - before, 0, side - length);
        region.extent[axis] = length;
    }
    return region;
}

}  // namespace volfilter::frameworks
