#include "filters/distance/nearest.hpp"

#include <algorithm>
#include <cmath>

#include "core/step_products.hpp"
#include "frameworks/masks.hpp"
#include "frameworks/rows.hpp"
#include "frameworks/words.hpp"
#include "graph/hooks.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter::nearest {
namespace {

constexpr std::int64_t lines_in_strip = 32;
/// Up to here a pass reads a halo, as any filter does. Beyond, it takes long cells, so that halos stay small
/// beside them.
constexpr std::int64_t most_plain_halo = 32;
/// A spacing that was stored as a float may make a length this much shorter, relatively.
constexpr double length_slack = 1.5e-7;

/// As in nearest.cl.
struct Search {
    std::array<std::int64_t, 3> weights{};
    std::int64_t limit = INT64_MAX;
    std::int32_t axis = 0;
    std::int32_t reach = 0;
    std::int32_t seeks_zeros = 0;
    std::int32_t padding = 0;
};

/// One pass of nearest.cl.
class SearchStage final : public MapStage {
public:
    SearchStage(const Extent& volume, const Search& search, bool has_labels, int taken, int given)
        : volume_(volume), search_(search), has_labels_(has_labels), taken_(taken), given_(given) {}

    double cost(const Target& /*target*/) const override { return search_.axis == 0 ? 30 : 200; }
    int components(std::size_t /*input*/) const override { return taken_; }
    int output_components() const override { return given_; }
    bool raises_flags() const override { return false; }

    Extent grain() const override {
        if (has_labels_ && search_.reach <= most_plain_halo) return {1, 1, 1};
        const std::int64_t side = volume_[search_.axis];
        const std::int64_t cells = side / (4 * std::int64_t{search_.reach} + 1);
        return strip_of(ceil_div(side, std::max<std::int64_t>(cells, 1)));
    }
    std::optional<Extent> least_task(const Target& /*target*/) const override {
        return strip_of(std::min(volume_[search_.axis], 32 * most_plain_halo));
    }
    Region needs(std::size_t /*input*/, const Region& output) const override {
        Region region = output;
        region.start[search_.axis] -= search_.reach;
        region.extent[search_.axis] += 2 * std::int64_t{search_.reach};
        return intersection(region, {{}, volume_});
    }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        if (search_.axis == 0) return 0;
        const std::int64_t all = most_workers(target, extent) * levels(extent);
        return 2 * sizeof(std::int32_t) * lines_in_strip *
               std::min(all, std::max(most_levels, levels(extent)));
    }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const Target& target = launch.target;
        const Extent& extent = launch.region.extent;
        const auto enqueue = [&](const char* file, const char* name, const Grid& grid, const auto&... more) {
            const Brick& in = launch.inputs.front();
            frameworks::built_in(launch, file, name, has_labels_ ? "-DLABELS=1" : "-DLABELS=0",
                                 {kernel_struct<Search>("Search")})(
                grid, in.memory, in.shape, launch.output->memory, launch.output->shape,
                to_int3(launch.region.start), to_int3(extent), search_, more...);
        };
        if (search_.axis == 0)
            return enqueue("distance/nearest_rows.cl", "sweep_rows", frameworks::word_grid(target, extent));
        const std::int64_t workers =
            std::clamp<std::int64_t>(most_levels / levels(extent), 1, most_workers(target, extent));
        const std::int64_t items = target.uses_cpu_schedule()
                                       ? workers
                                       : round_up(lines_in_strip * workers, frameworks::worker_size(target));
        enqueue("distance/nearest_lines.cl", "sweep_lines", items, launch.scratch, workers, levels(extent));
    }

private:
    /// Of all workers' stacks, which then take 512 MiB.
    static constexpr std::int64_t most_levels = 1 << 21;

    Extent strip_of(std::int64_t length) const {
        Extent strip{std::min(lines_in_strip, volume_.x), 1, 1};
        strip[search_.axis] = length;
        return strip;
    }
    /// Each site on a stack wins a position of its own.
    std::int64_t levels(const Extent& extent) const { return extent[search_.axis]; }
    std::int64_t most_workers(const Target& target, const Extent& extent) const {
        const std::int64_t strips = ceil_div(extent.x, lines_in_strip) * extent[3 - search_.axis];
        if (!target.uses_cpu_schedule()) return strips;
        return std::min(frameworks::cpu_workers(target, extent), ceil_div(strips, 4));
    }

    Extent volume_;
    Search search_;
    bool has_labels_;
    int taken_;
    int given_;
};

/// From offsets to the component of a vector that belongs to the launch's channel.
class VectorStage final : public MapStage, public PicksComponent {
public:
    VectorStage(std::vector<int> axes, const Affine& matrix) : axes_(std::move(axes)), matrix_(matrix) {}

    int components(std::size_t /*input*/) const override { return static_cast<int>(axes_.size()); }
    bool raises_flags() const override { return false; }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        std::array<float, 3> steps{};
        for (std::size_t i = 0; i < axes_.size(); ++i)
            steps[i] = static_cast<float>(matrix_[launch.channel][axes_[i]]);
        frameworks::built_in(launch, "distance/nearest_vectors.cl", "offsets_to_component")(
            frameworks::row_grid(launch.target, launch.region.extent), launch.inputs[0].memory,
            launch.inputs[0].shape, launch.output->memory, launch.output->shape, to_int3(launch.region.start),
            to_int3(launch.region.extent), steps);
    }

private:
    std::vector<int> axes_;
    Affine matrix_;
};

/// The passes of a search.
struct Passes {
    /// `spacing` is the length of a step along each axis, in any unit.
    Passes(const Extent& volume, const Extent& reach, const Vec3<double>& spacing) : reach(reach) {
        double shortest = HUGE_VAL;
        for (int a = 0; a < 3; ++a) shortest = std::min(shortest, reach[a] > 0 ? spacing[a] : HUGE_VAL);
        Vec3<double> steps;
        for (int a = 0; a < 3; ++a) steps[a] = reach[a] > 0 ? spacing[a] / shortest : 0;
        const auto refuse_unless = [](bool fits) {
            if (fits) return;
            throw ArgumentError(
                "the steps along the axes are too unequal for exact distances in so large a volume; put "
                "'resample' first");
        };
        refuse_unless(steps.x <= 1e6 && steps.y <= 1e6 && steps.z <= 1e6);
        const StepProducts products = whole_products(steps, Metric({}, volume).cosines);
        for (int axis = 0; axis < 3; ++axis) {
            if (axis > 0 && reach[axis] == 0) continue;
            search.weights[axes.size()] = products[axis][axis];
            axes.push_back(axis);
            diagonal += static_cast<double>(products[axis][axis]) * std::pow(volume[axis], 2);
        }
        refuse_unless(diagonal < 0x1p60);
    }

    /// If the input is labels, `result` describes what they become.
    Node add_to(Graph& graph, Node node, const std::optional<VolumeInfo>& result) const {
        const bool is_short =
            std::max({reach.x, reach.y, reach.z}) <= INT16_MAX && (!result || size_of(result->type) <= 2);
        const VolumeInfo state =
            frameworks::with_values(node->info, is_short ? PixelType::int16 : PixelType::int32);
        Search own = search;
        for (int pass = 0; pass < std::ssize(axes); ++pass) {
            own.axis = axes[pass];
            own.reach = static_cast<std::int32_t>(reach[own.axis]);
            const bool gives_labels = result && own.axis == axes.back();
            const int given = gives_labels ? 1 : pass + (result ? 2 : 1);
            node = graph.map(
                std::make_shared<SearchStage>(state.extent, own, result.has_value(), node->components, given),
                {node}, gives_labels ? *result : state);
        }
        return node;
    }

    Extent reach;
    /// x, and those others along which there is anything to reach.
    std::vector<int> axes;
    Search search;
    /// No square within the volume is greater.
    double diagonal = 0;
};

}  // namespace

Node offsets(Graph& graph, const Node& mask, Sites sites, const Vec3<double>& spacing, const Affine& matrix) {
    const Extent& volume = mask->info.extent;
    Passes passes(volume, volume - Extent{1, 1, 1}, spacing);
    passes.search.seeks_zeros = sites == Sites::zeros ? 1 : 0;
    VolumeInfo info = frameworks::with_values(mask->info, PixelType::float32);
    info.channels = 3;
    info.meaning.channel_names.clear();
    info.meaning.channel_colours.clear();
    return graph.map(std::make_shared<VectorStage>(passes.axes, matrix), {passes.add_to(graph, mask, {})},
                     info);
}

Extent reach_within(const Vec3<double>& radius, const Extent& volume) {
    Extent reach;
    for (int axis = 0; axis < 3; ++axis) {
        reach[axis] = static_cast<std::int64_t>(
            std::min(radius[axis] * (1 + length_slack), static_cast<double>(volume[axis] - 1)));
    }
    return reach;
}

Node labels(Graph& graph, const Node& labels, const Vec3<double>& radius) {
    const VolumeInfo& info = labels->info;
    Passes passes(info.extent, reach_within(radius, info.extent), {1 / radius.x, 1 / radius.y, 1 / radius.z});
    // The weights are rounded, so the radius is a little different along each axis. The longest leaves out
    // no voxel that lies exactly on the ellipsoid.
    double limit = 0;
    for (std::size_t pass = 0; pass < passes.axes.size(); ++pass) {
        const double length = radius[passes.axes[pass]] * (1 + length_slack);
        limit = std::max(limit, static_cast<double>(passes.search.weights[pass]) * length * length);
    }
    passes.search.limit = static_cast<std::int64_t>(std::min(limit, passes.diagonal));
    // Whatever that lets in must lie within the halos too.
    for (std::size_t pass = 0; pass < passes.axes.size(); ++pass) {
        const int axis = passes.axes[pass];
        const std::int64_t weight = passes.search.weights[pass];
        for (std::int64_t& reach = passes.reach[axis]; reach > 0 && reach + 1 < info.extent[axis]; ++reach) {
            if (weight * (reach + 1) * (reach + 1) > passes.search.limit) break;
        }
    }

    Node grown = passes.add_to(graph, labels, info);
    if (is_integer(info.type)) return grown;
    // Background that no label reaches stays as it is, be that 0 or NaN.
    return frameworks::voxelwise(graph,
                                 frameworks::Expression::where(frameworks::is_inside(grown), grown, labels),
                                 labels, info.type, info.content);
}

}  // namespace volfilter::nearest
