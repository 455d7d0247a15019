// The longest that a viewer freezes while its slider passes through values that it has not had before.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "measure.hpp"

namespace volfilter::bench {
namespace {

double seconds_for(const Pipeline& step, const Volume& input, Volume& result) {
    const auto start = std::chrono::steady_clock::now();
    result = step(input);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void slide(const char* name, const Volume& input, const std::vector<Pipeline>& positions) {
    std::vector<Volume> results(positions.size());
    const double first = seconds_for(positions.front(), input, results.front());
    std::this_thread::sleep_for(std::chrono::seconds(3));  // the user looks at the picture
    double longest = 0;
    for (std::size_t i = 1; i < positions.size(); ++i)
        longest = std::max(longest, seconds_for(positions[i], input, results[i]));

    double longest_again = 0;
    for (std::size_t i = 1; i < positions.size(); ++i) {
        prepare(positions[i], {input.type()});
        Volume again;
        longest_again = std::max(longest_again, seconds_for(positions[i], input, again));
        if (largest_difference(again, results[i]) != 0) throw Error("a stand-in gave other values");
    }
    fmt::print("| {} | {:.0f} ms | {:.1f} ms | {:.1f} ms |\n", name, 1e3 * first, 1e3 * longest,
               1e3 * longest_again);
}

}  // namespace

void time_slider(const Settings& settings) {
    const std::int64_t side = settings.side / 2;
    const Volume input = pattern({side, side, side}, PixelType::uint8);
    std::vector<Pipeline> sigmas;
    for (const double sigma : {4.0, 4.2, 6.0, 3.0, 2.0, 1.5, 1.0, 0.5})
        sigmas.emplace_back(Gaussian{vox(sigma)});
    std::vector<Pipeline> slopes;
    for (const double sigma : {1.0, 2.0, 4.0, 4.2}) slopes.emplace_back(Gradient{vox(sigma)});
    std::vector<Pipeline> medians;
    std::vector<Pipeline> balls;
    for (const double radius : {1, 2, 3}) medians.emplace_back(Median{vox(radius)});
    for (const double radius : {2, 1, 3, 5, 9}) balls.emplace_back(Dilate{vox(radius)});

    fmt::print(
        "| {}³ `uint8` | First value | Slowest new value | Slowest, once compiled |\n|---|---|---|---|\n",
        side);
    slide("`gaussian`, 0.5 to 6 voxels", input, sigmas);
    slide("`gradient`, 1 to 4.2 voxels", input, slopes);
    slide("`median`, 1 to 3 voxels", input, medians);
    slide("`dilate`, 1 to 9 voxels", input, balls);
}

}  // namespace volfilter::bench
