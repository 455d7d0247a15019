#include "measure.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "platform/threads.hpp"

namespace volfilter::bench {
namespace {

double seconds_of(const std::function<void()>& action) {
    const auto start = std::chrono::steady_clock::now();
    action();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median_of(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

}  // namespace

std::vector<double> median_seconds(int runs, const std::vector<std::function<void()>>& actions) {
    std::vector<std::vector<double>> times(actions.size());
    for (const auto& action : actions) action();
    for (int run = 0; run < runs; ++run) {
        for (std::size_t i = 0; i < actions.size(); ++i) times[i].push_back(seconds_of(actions[i]));
    }
    std::vector<double> medians(actions.size());
    std::transform(times.begin(), times.end(), medians.begin(), median_of);
    return medians;
}

double median_seconds(int runs, const std::function<void()>& action) {
    action();
    std::vector<double> times{seconds_of(action)};
    while (std::ssize(times) < (times[0] > 0.5 ? std::min(runs, 3) : runs))
        times.push_back(seconds_of(action));
    return median_of(times);
}

void fill_with_pattern(Volume& volume) {
    const VoxelSpan voxels = volume.mutable_frame(0);
    visit_type(volume.type(), [&]<class T>(T) {
        parallel_for(voxels.extent.z, [&](std::int64_t z) {
            std::uint64_t state = z + 1;
            for (std::int64_t y = 0; y < voxels.extent.y; ++y) {
                T* row = reinterpret_cast<T*>(voxels.row(y, z));
                for (std::int64_t x = 0; x < voxels.extent.x; ++x) {
                    state = state * 6364136223846793005U + 1442695040888963407U;
                    const std::uint64_t value = ((x ^ y ^ z) & 32) * 4 * 10 + (state >> 33) % 1280;
                    row[x] = static_cast<T>(sizeof(T) == 1 ? value / 10 : value);
                }
            }
        });
    });
}

Volume pattern(const Extent& extent, PixelType type) {
    Volume volume(extent, type);
    fill_with_pattern(volume);
    return volume;
}

double largest_difference(const Volume& a, const Volume& b) {
    return visit_type(a.type(), [&]<class T>(T) {
        const T* first = a.data<T>();
        const T* second = b.data<T>();
        double largest = 0;
        for (std::int64_t i = 0; i < voxel_count(a.extent()); ++i) {
            largest =
                std::max(largest, std::abs(static_cast<double>(first[i]) - static_cast<double>(second[i])));
        }
        return largest;
    });
}

}  // namespace volfilter::bench
