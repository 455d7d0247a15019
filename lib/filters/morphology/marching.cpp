#include "filters/morphology/marching.hpp"

#include <algorithm>
#include <bit>

#include "frameworks/march.hpp"
#include "frameworks/window.hpp"

namespace volfilter {
namespace {

constexpr std::int64_t most_box_reach = 16;
/// A ball has a plane for each half width, and more than this do not fit local memory.
constexpr double most_ball_radius = 8.9;

/// `Parameters` in morphology/march.cl.
struct MarchingShape {
    std::array<std::uint64_t, 9> planes{};
    std::array<std::uint32_t, 9> grown{};
    std::uint32_t half_widths = 0;
    Int3 reach{};
    std::int32_t inversion = 0;
};

/// The kernel is compiled for 0, 4, 8 and 16.
std::int64_t compiled_reach(std::int64_t reach) {
    return reach == 0 ? 0 : static_cast<std::int64_t>(std::bit_ceil(std::max<std::uint64_t>(reach, 4)));
}

frameworks::Candidate marching(const MarchingExtreme& extreme, MarchingShape shape, const char* options) {
    shape.inversion = extreme.least ? -1 : 0;
    const std::int64_t across = compiled_reach(std::max(shape.reach[0], shape.reach[1]));
    const std::int64_t along = compiled_reach(shape.reach[2]);
    const frameworks::March march{.source = frameworks::embedded("morphology/march.cl", options),
                                  .halo = {across, across, along},
                                  .lead = {across, across, shape.reach[2]},
                                  .lag = along,
                                  .planes = std::popcount(shape.half_widths),
                                  .state_per_row = 2 * along,
                                  .most_rows = across >= 8 && along == 0 ? 8 : 4,
                                  .pairs = true,
                                  .border = extreme.border,
                                  .fill = extreme.fill};
    const auto cost = static_cast<double>(20 + 2 * (across * march.planes + along));
    return frameworks::marching(march, shape, cost);
}

}  // namespace

std::optional<frameworks::Candidate> MarchingExtreme::box(const Extent& reach) const {
    if (std::max({reach.x, reach.y, reach.z}) > most_box_reach) return std::nullopt;
    return marching(*this, {.half_widths = 1U << reach.x, .reach = to_int3(reach)}, "-DBOX");
}

std::optional<frameworks::Candidate> MarchingExtreme::ball(Vec3<double> radius, const Extent& volume) const {
    // Beyond a single slice lie only copies of it, where the ball is narrower.
    if (volume.z == 1 && border != Border::constant && std::max(radius.x, radius.y) >= 1) radius.z = 0;
    if (std::max({radius.x, radius.y, radius.z}) > most_ball_radius) return std::nullopt;
    const Extent roomy{64, 64, 64};  // so that no rows are folded
    const frameworks::Window window({radius, Shape::ball}, Border::nearest, roomy);

    MarchingShape shape{.reach = to_int3(window.reach)};
    for (const auto& row : window.whole_rows) shape.half_widths |= 1U << row.last;
    for (const auto& row : window.whole_rows) {
        const auto is_next_out = [&](const auto& other) {
            return other.z == row.z + 1 && other.y == row.y && other.last == row.last;
        };
        if (row.y < 0 || row.z < 0 || std::ranges::any_of(window.whole_rows, is_next_out)) continue;
        const std::uint64_t plane = std::popcount(shape.half_widths & ((1U << row.last) - 1));
        shape.grown.at(row.z) |= 1U << row.y;
        shape.planes.at(row.z) |= plane << (4 * row.y);
    }
    return marching(*this, shape, "");
}

}  // namespace volfilter
