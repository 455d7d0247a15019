#include "filters/motion/pairs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace volfilter::motion {
namespace {

/// Spreads each cell over its neighbours, `step` cells apart. What would pass an end stays there.
std::vector<double> spread(const std::vector<double>& cells, int step) {
    constexpr std::array taps{0.0625, 0.25, 0.375, 0.25, 0.0625};
    std::vector<double> result(cells.size());
    for (int cell = 0; cell < std::ssize(cells); ++cell) {
        const int bin = cell / step % Pairs::bins;
        for (int i = 0; i < 5 && cells[cell] > 0; ++i)
            result[cell + (std::clamp(bin + i - 2, 0, Pairs::bins - 1) - bin) * step] +=
                taps[i] * cells[cell];
    }
    return result;
}

}  // namespace

Pairs::Pairs(const std::vector<std::uint32_t>& counts) {
    const std::vector<double> joint = spread(spread({counts.begin(), counts.end()}, 1), bins);
    const double total = std::accumulate(joint.begin(), joint.end(), 0.0);
    voxels_ = total / counts_of_a_voxel;
    if (total == 0) return;
    std::array<double, bins> fixed{};
    std::array<double, bins> moving{};
    for (std::size_t cell = 0; cell < cells; ++cell) {
        fixed[cell / bins] += joint[cell];
        moving[cell % bins] += joint[cell];
    }

    // Each row also has a few voxels that might be anything, so that a rare pair does not pull hard.
    std::vector<double> likelihood(cells);
    for (std::size_t cell = 0; cell < cells; ++cell) {
        const double stray = 0.01 * fixed[cell / bins] + 8 * counts_of_a_voxel;
        likelihood[cell] = std::log((joint[cell] + stray / bins) / (fixed[cell / bins] + stray));
        if (joint[cell] > 0)
            information_ += joint[cell] / total *
                            std::log(joint[cell] * total / (fixed[cell / bins] * moving[cell % bins]));
    }
    for (std::size_t cell = 0; cell < cells; ++cell) {
        const std::size_t below = cell < bins ? cell : cell - bins;
        const std::size_t above = cell + bins >= cells ? cell : cell + bins;
        pulls_[cell] = static_cast<float>((likelihood[above] - likelihood[below]) * bins /
                                          static_cast<double>(above - below));
    }
}

}  // namespace volfilter::motion
