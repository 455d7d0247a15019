#include "filters/morphology/wide_extreme.hpp"

#include <fmt/core.h>

#include "frameworks/box.hpp"
#include "frameworks/rows.hpp"
#include "frameworks/wide/bits.hpp"
#include "frameworks/window.hpp"
#include "graph/hooks.hpp"

namespace volfilter {
namespace {

using WindowRows = std::vector<frameworks::Window::Row>;

constexpr std::int64_t most_wide_taps = 256;

std::int64_t taps_in(const WindowRows& rows) {
    std::int64_t taps = 0;
    for (const auto& row : rows) taps += row.last - row.first + 1;
    return taps;
}

Extent reach_of_rows(const WindowRows& rows) {
    Extent reach;
    for (const auto& [y, z, first, last] : rows) {
        const Extent own{std::max(-first, last), std::abs(y), std::abs(z)};
        for (int axis = 0; axis < 3; ++axis) reach[axis] = std::max(reach[axis], own[axis]);
    }
    return reach;
}

class WideExtremeStage final : public frameworks::NeighbourhoodStage, public TakesWideVoxels {
public:
    WideExtremeStage(const Extent& volume, WindowRows rows, const Extreme& how, bool is_least)
        : NeighbourhoodStage(volume, reach_of_rows(rows), how.border),
          rows_(std::move(rows)),
          fill_(how.fill),
          is_least_(is_least) {}

    bool samples() const override { return false; }
    bool raises_flags() const override { return false; }
    double cost(const Target& /*target*/) const override { return 8 * static_cast<double>(taps_in(rows_)); }
    std::vector<std::byte> table() const override { return to_table(rows_); }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const Brick& in = launch.inputs.front();
        const Brick& out = *launch.output;
        const Region& region = launch.region;
        const std::string options = fmt::format("-DWIDE_TYPE={} -DMOST_TAPS={}",
                                                frameworks::wide::number_of(in.type), most_wide_taps);
        frameworks::built_in(launch, "morphology/wide.cl", "wide_extreme", options)(
            frameworks::row_grid(launch.target, region.extent), in.memory, in.shape, out.memory, out.shape,
            to_int3(region.start), to_int3(region.extent), launch.table, static_cast<int>(rows_.size()),
            static_cast<int>(border()), frameworks::wide::bits_of(fill_, in.type),
            std::int64_t{is_least_ ? -1 : 0});
    }

private:
    WindowRows rows_;
    double fill_;
    bool is_least_;
};

/// A box is one line after another.
std::vector<WindowRows> lines_of_box(const Int3& reach) {
    std::vector<WindowRows> lines{{{0, 0, -reach[0], reach[0]}}, {}, {}};
    for (std::int32_t y = -reach[1]; y <= reach[1]; ++y) lines[1].push_back({y, 0, 0, 0});
    for (std::int32_t z = -reach[2]; z <= reach[2]; ++z) lines[2].push_back({0, z, 0, 0});
    return lines;
}

}  // namespace

Node extreme_without_codes(Graph& graph, const Node& input, const Extreme& how, bool is_least) {
    const VolumeInfo& info = input->info;
    const Extent reach = how.footprint.reach(frameworks::max_box_radius, info.extent);
    if (2 * (reach.x + reach.y + reach.z) + 1 > most_wide_taps) return nullptr;
    const std::vector<WindowRows> windows =
        how.footprint.shape == Shape::box
            ? lines_of_box(to_int3(reach))
            : std::vector<WindowRows>{frameworks::Window(how.footprint, how.border, info.extent).whole_rows};
    if (taps_in(windows.front()) > most_wide_taps) return nullptr;
    Node node = input;
    for (const WindowRows& rows : windows) {
        if (taps_in(rows) > 1)
            node =
                graph.map(std::make_shared<WideExtremeStage>(info.extent, rows, how, is_least), {node}, info);
    }
    return node;
}

}  // namespace volfilter
