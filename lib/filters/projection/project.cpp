#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

#include "filters/projection/tallies.hpp"
#include "frameworks/rows.hpp"
#include "frameworks/wide/codes.hpp"
#include "meaning/depth.hpp"
#include "meaning/display_range.hpp"
#include "meaning/labels.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter {
namespace {

/// Along x, where a work-item of a GPU reads neighbours.
constexpr std::int64_t row_cell = 32;
/// The sum of so many 16-bit values fits an int32.
constexpr std::int64_t longest_cell = 32768;

/// Runs cells.cl, which leaves the host one value in `cell`.
class CellStage final : public MapStage {
public:
    CellStage(int axis, std::int64_t cell, std::int64_t length, bool greatest)
        : axis_(axis), cell_(cell), length_(length), greatest_(greatest) {}

    double cost(const Target& /*target*/) const override { return static_cast<double>(cell_); }

    Region needs(std::size_t /*input*/, const Region& output) const override {
        Region input = output;
        input.start[axis_] *= cell_;
        input.extent[axis_] = std::min(output.extent[axis_] * cell_, length_ - input.start[axis_]);
        return input;
    }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const Brick& in = launch.inputs.front();
        const Brick& out = *launch.output;
        const Region& region = launch.region;
        const Extent& extent = region.extent;
        const Grid grid = launch.target.uses_cpu_schedule()
                              ? frameworks::row_grid(launch.target, extent)
                              : Grid(round_up(extent.x, frameworks::group_width),
                                     round_up(extent.y * extent.z, frameworks::group_rows(launch.target)));
        frameworks::built_in(launch, "projection/cells.cl", "cells", fmt::format("-DROW_CELL={}", row_cell))(
            grid, in.memory, in.shape, out.memory, out.shape, to_int3(region.start), to_int3(extent), axis_,
            cell_, greatest_ ? 1 : 0);
    }

private:
    int axis_;
    std::int64_t cell_;
    std::int64_t length_;
    bool greatest_;
};

bool has_random_access(const Node& node) {
    std::set<Node> seen;
    for (std::vector<Node> open{node}; !open.empty();) {
        const Node next = open.back();
        open.pop_back();
        if (next->source && next->source->layout().access != Access::random) return false;
        if (seen.insert(next).second) open.insert(open.end(), next->inputs.begin(), next->inputs.end());
    }
    return true;
}

/// A brick has to be as long as a cell. It is kept thin enough for a file of large slices to stream, and
/// an image keeps many rows to share out.
std::int64_t cell_along(int axis, const Node& input) {
    const VolumeInfo& info = input->info;
    const std::int64_t rows = info.extent.y * info.extent.z / info.extent[axis];
    if (rows < 32) return row_cell;
    if (has_random_access(input)) return longest_cell;
    const std::size_t slices = (std::size_t{32} << 20) / (info.frame_bytes() / info.extent.z);
    return axis == 1 ? row_cell : std::clamp<std::int64_t>(std::bit_floor(slices), 1, row_cell);
}

/// The same projection from fewer values, where a kernel can make those exactly; else `input`.
Node shortened(Graph& graph, const Node& input, int axis, LineStatistic statistic, const VolumeInfo& result) {
    VolumeInfo info = input->info;
    const bool is_extreme = statistic == LineStatistic::greatest || statistic == LineStatistic::least;
    const std::int64_t length = info.extent[axis];
    const std::int64_t cell = axis == 0 ? row_cell : std::min(cell_along(axis, input), length);
    if (std::min(cell, length) == 1 || !is_native(info.type) ||
        !(is_extreme || (statistic == LineStatistic::sum && size_of(info.type) < 4)))
        return input;
    info.extent[axis] = ceil_div(length, cell);
    info.geometry = result.geometry;
    info.metadata = result.metadata;
    if (!is_extreme) info.type = PixelType::int32;
    const Node shorter = graph.map(
        std::make_shared<CellStage>(axis, cell, length, statistic == LineStatistic::greatest), {input}, info);
    return axis == 0 ? shortened(graph, shorter, axis, statistic, result) : shorter;
}

/// The one voxel that is left of each line covers all of it.
Geometry slab_along(int axis, const VolumeInfo& info) {
    Geometry geometry = info.geometry;
    if (!geometry.spacing_known) return geometry;
    const auto length = static_cast<double>(info.extent[axis]);
    for (auto& row : geometry.affine) {
        row[3] += row[axis] * (length - 1) / 2;
        row[axis] *= length;
    }
    return geometry;
}

Node projected(Graph& graph, const Node& input, Project::Axis axis, Project::Mode mode) {
    using Axis = Project::Axis;
    using Mode = Project::Mode;
    const bool picks = mode == Mode::max || mode == Mode::min;
    if (picks && is_integer(input->info.type) &&
        !is_native(input->info.type)) {  // the host tallies in doubles
        const frameworks::wide::Codes codes(graph, {input});
        return codes.decoded(graph, projected(graph, codes[0], axis, mode));
    }
    const Node values = picks ? input : meaning::fit_to_average(graph, input, "use --mode max");
    const VolumeInfo& info = values->info;
    VolumeInfo result = picks ? info : frameworks::with_values(info, PixelType::float32);
    if (mode == Mode::sum || mode == Mode::std) result.meaning.unit.clear();
    const int index = static_cast<int>(axis);
    const std::int64_t length = std::exchange(axis == Axis::t   ? result.times
                                              : axis == Axis::c ? result.channels
                                                                : result.extent[index],
                                              1);
    if (length == 1)
        graph.messages().warn(fmt::format("project: there is only one value along {}", "xyztc"[index]));

    // Integers have no NaN, so every line has as many.
    const bool divides_sum = mode == Mode::mean && is_integer(info.type);
    const LineStatistic statistic = mode == Mode::max                  ? LineStatistic::greatest
                                    : mode == Mode::min                ? LineStatistic::least
                                    : mode == Mode::sum || divides_sum ? LineStatistic::sum
                                    : mode == Mode::mean               ? LineStatistic::mean
                                                                       : LineStatistic::deviation;
    if (index < 3) {
        result.geometry = slab_along(index, info);
        result.metadata[meaning::folded_key] = "projection";
    }
    Node lines = index < 3 ? shortened(graph, values, index, statistic, result) : values;
    const double divisor = divides_sum ? static_cast<double>(length) : 1;
    if (lines == values || lines->info.extent != result.extent)
        return tally_lines(graph, lines, axis, statistic, divisor, std::move(result));
    if (lines->info.type == result.type) return lines;
    return frameworks::voxelwise(graph, frameworks::Expression(lines) / divisor, lines, result.type);
}

}  // namespace

void Project::declare(Declaration<Project>& step) {
    step.name = "project";
    step.family = "Measurement";
    step.summary = "One value for each line along an axis";
    step.definition =
        "As numpy.nanmax, nanmin, nanmean, nansum and nanstd along an index axis, the time points (t) or the "
        "channels (c), which become one. max and min keep the type. The others give float32, rounded once "
        "from sums in double precision. Along x, y or z the one voxel that is left is as thick as the volume "
        "and lies at its middle. A result that is one slice can be written as a PNG.";
    step.effect = {Effect::Values::sampled, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "project z --mode mean";
    step.argument("axis", &Project::axis, "What to project along");
    step.option("mode", &Project::mode, "The value that stands for a line");
}

Node Project::lower(Graph& graph, const Node& input) const {
    Node result = projected(graph, input, axis, mode);
    if (mode != Mode::sum && mode != Mode::std) meaning::pass_on_display_range(graph, input, result);
    return result;
}

}  // namespace volfilter
