#include "frameworks/resample_points.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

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
    Argument common{};
    common.side = to_int3(input);
    common.fill = fill_bits(how.fill, output.type);
    const std::span matrices = how.by_time.empty() ? std::span(&how.to_input, 1) : std::span(how.by_time);
    if (!how.by_time.empty() && std::ssize(matrices) != output.times)
        throw ArgumentError(fmt::format("{} time point(s) need as many matrices", output.times));
    arguments_.assign(matrices.size(), common);
    for (int axis = 0; axis < 3; ++axis) {
        double least = 0;
        double most = 0;
        for (int i = 0; i < 3 && displaced_; ++i) {
            const double factor = how.displacement->to_voxels[axis][i];
            common.per_unit[axis][i] = static_cast<float>(factor);
            const double a = factor * how.displacement->least[i];
            const double b = factor * how.displacement->most[i];
            const double rounding = 1e-5 * std::max(std::abs(a), std::abs(b)) + 1e-8;
            least += std::min(a, b) - rounding;
            most += std::max(a, b) + rounding;
        }
        for (std::size_t time = 0; time < matrices.size(); ++time) {
            const std::array<double, 4>& row = matrices[time][axis];
            double farthest = 0;
            for (int i = 0; i < 3; ++i) farthest += std::abs(row[i]) * static_cast<double>(output_[i] - 1);
            if (!(std::max(std::abs(row[3]), farthest) + std::max(most, -least) <= farthest_point)) {
                throw ArgumentError(
                    fmt::format("it samples points that lie past the limit of {} voxels from the input",
                                static_cast<std::int64_t>(farthest_point)));
            }
            arguments_[time].per_unit[axis] = common.per_unit[axis];
            set_axis(arguments_[time], axis, row);
            spans_[axis] = spans_[axis] || arguments_[time].span[axis] != 0;
        }
        least_[axis] = to_fixed(least);
        most_[axis] = to_fixed(most);
    }
    cover_all_times();
}

/// A brick has the same inputs at every time point.
void SamplePoints::cover_all_times() {
    const Argument& first = arguments_.front();
    for (int axis = 0; axis < 3; ++axis) {
        std::int64_t least = 0;
        std::int64_t most = 0;
        for (Argument& argument : arguments_) {
            // A spline's coefficients are no values, even where a point lies on a voxel.
            if (interpolation_ == Interpolation::cubic) argument.span[axis] = spans_[axis] ? 1 : 0;
            std::int64_t low = argument.origin[axis] - first.origin[axis];
            std::int64_t high = low;
            for (int i = 0; i < 3; ++i) {
                const std::int64_t way = (argument.step[axis][i] - first.step[axis][i]) * (output_[i] - 1);
                (way < 0 ? low : high) += way;
            }
            least = std::min(least, low);
            most = std::max(most, high);
        }
        least_[axis] += least;
        most_[axis] += most;
    }
}

void SamplePoints::set_axis(Argument& argument, int axis, const std::array<double, 4>& row) const {
    bool simple = true;
    std::int64_t fractions = 0;
    double drift = 0;
    double shortfall = 0;
    for (int i = 0; i < 3; ++i) {
        if (output_[i] == 1) continue;
        const auto times = static_cast<double>(output_[i] - 1);
        const std::optional<double> snapped = simple_fraction(row[i], times);
        const std::int64_t step = to_fixed(snapped.value_or(row[i]));
        argument.step[axis][i] = step;
        fractions |= step % one_voxel;
        if (snapped) continue;
        simple = false;
        drift += std::abs(row[i] - from_fixed(step)) * times;
        shortfall += std::max(row[i] - from_fixed(step), 0.0) * times;
    }
    if (drift > most_drift) {
        throw ArgumentError(
            fmt::format("a result of {} is past the limit: its sides may add up to 6 million voxels",
                        to_string(output_)));
    }
    // No point may come out below the true one, or some of those half-way between voxels would go down.
    const std::optional<double> snapped = simple ? simple_fraction(row[3], 1) : std::nullopt;
    argument.origin[axis] = to_fixed(snapped.value_or(row[3] + shortfall + 0x1p-28));
    fractions |= argument.origin[axis] % one_voxel;
    argument.span[axis] = (fractions != 0 || displaced_) && argument.side[axis] > 1 ? 1 : 0;
}

bool SamplePoints::is_aligned() const {
    for (const Argument& argument : arguments_) {
        for (int axis = 0; axis < 3; ++axis) {
            if (argument.step[axis][(axis + 1) % 3] != 0 || argument.step[axis][(axis + 2) % 3] != 0)
                return false;
        }
    }
    return !displaced_;
}

bool SamplePoints::keeps_slices() const {
    return !displaced_ && std::ranges::all_of(arguments_, [](const Argument& argument) {
        const auto& step = argument.step;
        return argument.span == Int3{1, 1, 0} && step[0][2] == 0 && step[1][2] == 0 && step[2][0] == 0 &&
               step[2][1] == 0;
    });
}

double SamplePoints::row_step() const {
    std::int64_t most = 0;
    for (const Argument& argument : arguments_) most = std::max(most, std::abs(argument.step[0][0]));
    return from_fixed(most);
}

double SamplePoints::diagonal_step() const {
    const auto along = [](const auto& step) { return std::abs(step[0]) + std::abs(step[1]); };
    std::int64_t most = 0;
    for (const Argument& argument : arguments_)
        most = std::max({most, along(argument.step[0]), along(argument.step[1])});
    return from_fixed(most);
}

std::optional<Rearrangement> SamplePoints::as_rearrangement() const {
    if (displaced_ || least_ != most_) return std::nullopt;
    const Argument& first = arguments_.front();
    std::array order{0, 1, 2};
    do {
        Rearrangement how{.axis = {order[0], order[1], order[2]}, .fill = fill_};
        bool fits = true;
        for (int i = 0; i < 3; ++i) {
            const auto& step = first.step[order[i]];
            fits = fits && !spans(order[i]) && (std::abs(step[i]) == one_voxel || output_[i] == 1) &&
                   step[(i + 1) % 3] == 0 && step[(i + 2) % 3] == 0;
            how.first[i] = (first.origin[order[i]] + one_voxel / 2) >> fraction_bits;
            how.direction[i] = step[i] < 0 ? -1 : 1;
        }
        if (fits) return how;
    } while (std::next_permutation(order.begin(), order.end()));
    return std::nullopt;
}

Region SamplePoints::needs(const Region& output, const Vec3<bool>& spans) const {
    const Argument& first = arguments_.front();
    Region region;
    for (int axis = 0; axis < 3; ++axis) {
        std::int64_t lowest = first.origin[axis] + least_[axis];
        std::int64_t range = most_[axis] - least_[axis];
        for (int i = 0; i < 3; ++i) {
            const std::int64_t step = first.step[axis][i];
            lowest += step * (step < 0 ? output.end()[i] - 1 : output.start[i]);
            range += std::abs(step) * (output.extent[i] - 1);
        }
        // Voxels around the one below a point.
        std::int64_t before = 0;
        std::int64_t after = spans[axis] ? 1 : 0;
        const std::int64_t side = first.side[axis];
        if (interpolation_ == Interpolation::nearest) {
            lowest += one_voxel / 2;
            after = 0;
        } else if (interpolation_ == Interpolation::cubic && spans[axis]) {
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
