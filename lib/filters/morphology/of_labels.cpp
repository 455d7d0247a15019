#include "filters/morphology/of_labels.hpp"

#include <algorithm>
#include <cmath>

#include "core/metric.hpp"
#include "filters/distance/nearest.hpp"
#include "filters/morphology/nearness.hpp"
#include "frameworks/rows.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter {
namespace {

using frameworks::Expression;

/// The least and the greatest label in each window. The least is the greater where there is none. Most
/// windows hold at most one, so these two settle most voxels, and at the speed of the kernels for extremes.
struct LabelRange {
    Node least;
    Node greatest;
};

double past_all_labels(PixelType type, bool above) {
    if (!is_integer(type)) return above ? HUGE_VAL : -HUGE_VAL;
    return above ? highest_value(type) : lowest_value(type);
}

Extreme with_background(Extreme window, double background) {
    if (window.border == Border::constant && (window.fill == 0 || std::isnan(window.fill)))
        window.fill = background;
    return window;
}

LabelRange range_of_labels(Graph& graph, const Node& labels, const Extreme& window) {
    const PixelType type = labels->info.type;
    const auto set_aside = [&](double background) {
        if (background == 0) return labels;
        const Expression v = labels;
        const Expression is_label = is_integer(type) ? v : v && !v.is_nan();
        return frameworks::voxelwise(graph, Expression::where(is_label, v, Expression(background).to(type)),
                                     labels, type);
    };
    const double above = past_all_labels(type, true);
    const double below = past_all_labels(type, false);
    return {with_background(window, above).least(graph, set_aside(above)),
            with_background(window, below).greatest(graph, set_aside(below))};
}

/// One of the kernels of labels.cl.
class LabelStage final : public MapStage {
public:
    struct Parts {
        const char* kernel;
        /// Of each input.
        std::vector<Extent> halos;
        std::vector<std::byte> rows;
        /// How many rows there are, or how far it looks.
        std::int64_t count;
        double cost;
    };

    LabelStage(Parts parts, const Extreme& window, const Extent& volume)
        : parts_(std::move(parts)), border_(window.border), fill_(window.fill), volume_(volume) {}

    double cost(const Target& /*target*/) const override { return parts_.cost; }
    bool raises_flags() const override { return false; }
    std::vector<std::byte> table() const override { return parts_.rows; }
    Region needs(std::size_t input, const Region& output) const override {
        return with_halo(output, parts_.halos[input], border_, volume_);
    }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const Brick& in = launch.inputs.front();
        // With the types of the first input alone, all the kernels are one program.
        const std::vector<Brick> typed{in};
        const Kernel kernel = frameworks::built_in(
            launch.with(typed, nullptr), "morphology/labels.cl", parts_.kernel, "",
            {kernel_struct<NearRow>("NearRow"), kernel_struct<frameworks::Window::Row>("Row")});
        const auto enqueue = [&](const auto&... more) {
            visit_type(in.type, [&]<class T>(T) {
                kernel(frameworks::row_grid(launch.target, launch.region.extent), in.memory, in.shape,
                       border_, static_cast<T>(fill_), launch.output->memory, launch.output->shape,
                       to_int3(launch.region.start), to_int3(launch.region.extent), parts_.count, more...);
            });
        };
        if (launch.inputs.size() == 1) return enqueue();
        const std::vector<Brick>& others = launch.inputs;
        enqueue(launch.table, others[1].memory, others[1].shape, others[2].memory, others[2].shape,
                others[3].memory, others[3].shape);
    }

private:
    Parts parts_;
    Border border_;
    double fill_;
    Extent volume_;
};

/// Whether the window is a ball in the world, on axes at right angles, and no label comes nearer from beyond
/// the border than it is within.
bool is_plain_ball(const Extreme& window, const VolumeInfo& grid) {
    const Metric metric(grid.geometry, grid.extent);
    const bool has_label_beyond = window.border == Border::wrap ||
                                  (window.border == Border::constant && (window.fill < 0 || window.fill > 0));
    if (window.footprint.shape != Shape::ball || metric.is_sheared() || has_label_beyond) return false;
    const Extent reach = window.footprint.reach(frameworks::Window::max_radius, grid.extent);
    double shortest = HUGE_VAL;
    double longest = 0;
    for (int axis = 0; axis < 3; ++axis) {
        if (reach[axis] == 0 || grid.extent[axis] == 1) continue;
        shortest = std::min(shortest, window.footprint.radius[axis] * metric.spacing[axis]);
        longest = std::max(longest, window.footprint.radius[axis] * metric.spacing[axis]);
    }
    return longest > 0 && longest <= shortest * (1 + 2e-7);
}

}  // namespace

Node labels_where(Graph& graph, const Expression& condition, const Node& labels) {
    const PixelType type = labels->info.type;
    // A zero without a type would make floats of them.
    return frameworks::voxelwise(graph, Expression::where(condition, labels, Expression(0.0).to(type)),
                                 labels, type, Content::labels);
}

Node dilate_labels(Graph& graph, const Node& labels, const Extreme& window) {
    const VolumeInfo& info = labels->info;
    if (is_plain_ball(window, info)) {
        Vec3<double> radius = window.footprint.radius;
        for (int axis = 0; axis < 3; ++axis) radius[axis] *= 1 + frameworks::radius_slack;
        return nearest::labels(graph, labels, radius);
    }
    const auto stage = [&](LabelStage::Parts parts) {
        return std::make_shared<LabelStage>(std::move(parts), window, info.extent);
    };
    const LabelRange range = range_of_labels(graph, labels, window);
    const Nearness near(window.footprint, window.border, info);
    const std::int64_t looked = std::min<std::int64_t>(near.reach.x, UINT8_MAX - 1);
    const Node gaps = graph.map(stage({"find_gaps", {{looked, 0, 0}}, {}, looked, 8}), {labels},
                                frameworks::with_values(info, PixelType::uint8));
    const std::int64_t rows = std::ssize(near.rows);
    return graph.map(stage({"dilate_labels",
                            {near.reach, {}, {}, near.reach},
                            to_table(near.rows),
                            rows,
                            20 + 4.0 * static_cast<double>(rows)}),
                     {labels, range.least, range.greatest, gaps}, info);
}

Node erode_labels(Graph& graph, const Node& labels, const Extreme& window) {
    const Expression is_whole = Expression(window.least(graph, labels)) == window.greatest(graph, labels);
    return labels_where(graph, is_whole, labels);
}

Node open_labels(Graph& graph, const Node& labels, const Extreme& window) {
    // Only what lies beyond the border can bring a second label into a window of the eroded ones.
    const LabelRange range = range_of_labels(graph, erode_labels(graph, labels, window), window);
    const Expression least = range.least;
    const Expression greatest = range.greatest;
    const Expression is_covered = least <= greatest && (least == labels || greatest == labels);
    return labels_where(graph, is_covered, labels);
}

Node close_labels(Graph& graph, const Node& labels, const Extreme& window) {
    const VolumeInfo& info = labels->info;
    const LabelRange range = range_of_labels(graph, labels, window);
    // A label that claims a voxel is within the range of every window around it.
    const Node lowest =
        with_background(window, past_all_labels(info.type, true)).greatest(graph, range.least);
    const Node highest =
        with_background(window, past_all_labels(info.type, false)).least(graph, range.greatest);
    const Node first = labels_where(graph, Expression(lowest) <= highest, lowest);

    const frameworks::Window whole(window.footprint, window.border, info.extent);
    const LabelStage::Parts parts{"close_labels",
                                  {whole.reach + whole.reach, whole.reach, whole.reach, {}},
                                  to_table(whole.whole_rows),
                                  std::ssize(whole.whole_rows),
                                  20 + 2.0 * whole.listed};
    return graph.map(std::make_shared<LabelStage>(parts, window, info.extent),
                     {labels, range.least, range.greatest, first}, info);
}

}  // namespace volfilter
