#include "filters/registration/linear/information.hpp"

#include <algorithm>
#include <cmath>

namespace volfilter::registration::linear {
namespace {

/// Along one axis of the histogram, whose bins are `step` apart. The ends go on.
std::vector<float> smoothed_along(const std::vector<float>& bins, int step, int side, float sigma) {
    const int reach = static_cast<int>(std::ceil(2.5F * sigma));
    std::vector<float> result(joint_bins);
    for (int tap = -reach; tap <= reach; ++tap) {
        const float weight =
            std::exp(-0.5F * static_cast<float>(tap * tap) / (sigma * sigma)) / (2.5F * sigma);
        const int inner_first = std::max(-tap, 0) * step;
        const int inner_end = (side - std::max(tap, 0)) * step;
        for (int line = 0; line < joint_bins; line += side * step) {
            const float* from = bins.data() + line;
            float* to = result.data() + line;
            for (int i = 0; i < inner_first; ++i) to[i] += weight * from[i % step];
            for (int i = inner_first; i < inner_end; ++i) to[i] += weight * from[i + tap * step];
            for (int i = inner_end; i < side * step; ++i)
                to[i] += weight * from[(side - 1) * step + i % step];
        }
    }
    return result;
}

std::vector<float> parzen_smoothed(const std::vector<float>& bins) {
    return smoothed_along(smoothed_along(bins, 1, other_bins, 2), other_bins, own_bins, 0.7F);
}

}  // namespace

std::vector<float> information_pulls(const std::vector<std::int32_t>& counts) {
    std::vector<float> joint(joint_bins);
    for (int copy = 0; copy < count_copies; ++copy) {
        for (int i = 0; i < joint_bins; ++i) joint[i] += static_cast<float>(counts[copy * joint_bins + i]);
    }
    joint = parzen_smoothed(joint);
    // A sample counts 64. A little in every bin keeps a stray sample from pulling hard.
    constexpr float prior = 4;
    std::vector<float> other(other_bins);
    for (int i = 0; i < joint_bins; ++i) other[i % other_bins] += joint[i] += prior;
    for (int i = 0; i < joint_bins; ++i) joint[i] = std::log(joint[i] / other[i % other_bins]);
    joint = parzen_smoothed(joint);

    std::vector<float> pulls(joint_bins);
    for (int row = 0; row < joint_bins; row += other_bins) {
        for (int i = row + 1; i < row + other_bins - 1; ++i) pulls[i] = joint[i + 1] - joint[i - 1];
    }
    return pulls;
}

}  // namespace volfilter::registration::linear
