#include "filters/bias/samples.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/tiling.hpp"
#include "filters/segmentation/levels.hpp"

namespace volfilter::bias {
namespace {

constexpr float outside = std::numeric_limits<float>::quiet_NaN();

/// Calls `visit` with the number and the value of each sample in the region.
template <class Visit>
void for_samples_in(const SampleGrid& grid, const Region& region, const ConstVoxelSpan& voxels, Visit visit) {
    const auto samples_before = [&](const Index& voxel) {
        Index count;
        for (int axis = 0; axis < 3; ++axis) {
            const std::int64_t past = std::max<std::int64_t>(voxel[axis] - grid.first[axis], 0);
            count[axis] = std::min(ceil_div(past, grid.step[axis]), grid.extent[axis]);
        }
        return count;
    };
    const Index begin = samples_before(region.start);
    const Index end = samples_before(region.end());
    const Index offset = grid.first - region.start;
    visit_type(voxels.type, [&]<class T>(T) {
        for (std::int64_t z = begin.z; z < end.z; ++z) {
            for (std::int64_t y = begin.y; y < end.y; ++y) {
                const auto* row = reinterpret_cast<const T*>(
                    voxels.row(offset.y + y * grid.step.y, offset.z + z * grid.step.z));
                const std::int64_t number = (z * grid.extent.y + y) * grid.extent.x;
                for (std::int64_t x = begin.x; x < end.x; ++x)
                    visit(number + x, row[offset.x + x * grid.step.x]);
            }
        }
    });
}

/// The greatest of the positive samples but for a few outliers, or 0.
float bright_value(std::span<const float> samples) {
    std::vector<float> positive;
    positive.reserve(samples.size());
    for (const float sample : samples) {
        if (sample > 0) positive.push_back(sample);
    }
    if (positive.empty()) return 0;
    const auto place = positive.end() - 1 - std::ssize(positive) / 200;
    std::nth_element(positive.begin(), place, positive.end());
    return *place;
}

/// A third of the mean of what lies above Otsu's level. That level itself would cut off the tissue that the
/// bias has darkened most, and half of a volume that has no background.
double background_level(std::span<const float> samples, double bright) {
    constexpr int bins = 256;
    LevelCounts histogram{std::vector<std::uint64_t>(bins), std::vector<double>(bins)};
    for (int bin = 0; bin < bins; ++bin) histogram.levels[bin] = (bin + 0.5) / bins;
    const double per_unit = bins / bright;
    for (const float sample : samples) {
        if (!std::isnan(sample))
            ++histogram.counts[static_cast<int>(std::clamp(sample * per_unit, 0.0, bins - 1.0))];
    }
    const double level = choose_level(Threshold::Method::otsu, histogram, PixelType::float32).value_or(0);
    double sum = 0;
    double count = 0;
    // The last bin holds `bright`, and is the level itself if no other holds anything.
    for (int bin = 0; bin < bins; ++bin) {
        if (histogram.levels[bin] <= level && bin < bins - 1) continue;
        count += static_cast<double>(histogram.counts[bin]);
        sum += static_cast<double>(histogram.counts[bin]) * histogram.levels[bin];
    }
    return bright * sum / count / 3;
}

}  // namespace

SampleGrid SampleGrid::over(const Region& box, const Extent& step) {
    SampleGrid grid{{}, step, {}};
    for (int axis = 0; axis < 3; ++axis) {
        grid.extent[axis] = std::max<std::int64_t>(box.extent[axis] / step[axis], 1);
        grid.first[axis] = box.start[axis] + (box.extent[axis] - (grid.extent[axis] - 1) * step[axis]) / 2;
    }
    return grid;
}

SampleGrid SampleGrid::for_spacing(const Region& box, const Vec3<double>& spacing) {
    SampleGrid grid = over(box, {1, 1, 1});
    while (voxel_count(grid.extent) > usual_count) {
        Extent step = grid.step;
        const auto next_length = [&](int axis) {
            return grid.extent[axis] > 1 ? (static_cast<double>(step[axis]) + 0.5) * spacing[axis] : HUGE_VAL;
        };
        ++step[std::min({0, 1, 2}, [&](int a, int b) { return next_length(a) < next_length(b); })];
        grid = over(box, step);
    }
    return grid;
}

void add_samples(const SampleGrid& grid, const Region& region, const ConstVoxelSpan& voxels, float weight,
                 std::span<float> sums) {
    for_samples_in(grid, region, voxels, [weight, sums = sums.data()](std::int64_t number, auto value) {
        sums[number] = weight * static_cast<float>(value) + (weight == 1 ? 0 : sums[number]);
    });
}

void mark_samples(const SampleGrid& grid, const Region& region, const ConstVoxelSpan& mask,
                  std::span<std::uint8_t> marks) {
    for_samples_in(grid, region, mask, [marks = marks.data()](std::int64_t number, auto value) {
        if (value != 0) marks[number] = 1;
    });
}

Usable take_logarithms(std::span<float> samples, std::span<const std::uint8_t> marks) {
    float least = HUGE_VALF;
    float greatest = -HUGE_VALF;
    for (std::size_t i = 0; i < samples.size(); ++i) {
        float& sample = samples[i];
        if (!std::isfinite(sample) || (!marks.empty() && marks[i] == 0)) sample = outside;
        least = std::min(least, sample);
        greatest = std::max(greatest, sample);
    }
    Usable usable{.is_constant = least == greatest};
    const double bright = bright_value(samples);
    // The histogram spans all that is used, so one stray value would leave the tissues too few bins.
    const double low = marks.empty() && bright > 0 ? background_level(samples, bright) : bright / 1e4;
    const double high = bright * 100;
    for (float& sample : samples) {
        const bool is_used = sample > low && sample < high;
        sample = is_used ? std::log(static_cast<float>(sample / bright)) : outside;
        usable.count += is_used ? 1 : 0;
    }
    return usable;
}

}  // namespace volfilter::bias
