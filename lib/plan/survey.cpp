#include "plan/survey.hpp"

#include <algorithm>

#include "graph/cyclic.hpp"
#include "stores/rolling_window.hpp"

namespace volfilter {
namespace {

/// In ascending order.
std::vector<std::int64_t> bricks_to_look_at(const Tiling& bricks, Survey::Depth depth) {
    const Extent counts = bricks.counts();
    const Index strides{1, counts.x, counts.x * counts.y};
    std::int64_t middle = 0;
    for (int axis = 0; axis < 3; ++axis) middle += (counts[axis] - 1) / 2 * strides[axis];

    std::vector<std::int64_t> numbers{0, middle, std::min(middle + 1, bricks.size() - 1)};
    for (int axis = 0; axis < 3 && depth == Survey::Depth::cross; ++axis) {
        const std::int64_t first = middle - (counts[axis] - 1) / 2 * strides[axis];
        for (std::int64_t i = 0; i < counts[axis]; ++i) numbers.push_back(first + i * strides[axis]);
    }
    std::sort(numbers.begin(), numbers.end());
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    return numbers;
}

void include(Survey::Node& most, const Region& region, const Region& before, const Extent& volume) {
    for (int axis = 0; axis < 3; ++axis) most.extent[axis] = std::max(most.extent[axis], region.extent[axis]);
    most.wraps = most.wraps || cyclic::wraps(region, volume);
    most.whole_rows = most.whole_rows && region.extent.x == volume.x;
    most.whole_slices = most.whole_slices && most.whole_rows && region.extent.y == volume.y;
    most.in_order = most.in_order && cyclic::is_sequential(region, volume);
    if (before.empty()) return;
    const RowRange earlier(before, volume);
    const RowRange rows(region, volume);
    most.in_order = most.in_order && rows.first >= earlier.first && rows.end >= earlier.end;
    most.overlap_rows = std::max(most.overlap_rows, earlier.end - rows.first);
}

}  // namespace

bool Survey::Node::covers(const Node& other) const {
    return Region{{}, extent}.contains({{}, other.extent}) && (wraps || !other.wraps) &&
           (other.whole_rows || !whole_rows) && (other.whole_slices || !whole_slices) &&
           (other.in_order || !in_order) && other.overlap_rows <= overlap_rows;
}

Survey::Survey(const Pass& pass, const Tiling& bricks, Depth depth)
    : brick(bricks.tile), nodes(pass.nodes.size()) {
    std::vector<Region> regions;
    std::vector<Region> before(nodes.size());
    const auto look_at = [&](std::int64_t number) {
        pass.regions_for(bricks[number], regions);
        for (std::size_t i = 0; i < nodes.size(); ++i)
            include(nodes[i], regions[i], before[i], pass.nodes[i].info.extent);
        before.swap(regions);
    };
    if (depth == Depth::all) {
        for (std::int64_t number = 0; number < bricks.size(); ++number) look_at(number);
    } else {
        for (const std::int64_t number : bricks_to_look_at(bricks, depth)) look_at(number);
    }
    for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i].rows = pass.nodes[i].rows_of(nodes[i].extent);
}

}  // namespace volfilter
