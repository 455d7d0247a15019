#include "frameworks/box.hpp"

#include "frameworks/float_range.hpp"
#include "frameworks/mask_flags.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/extend/separable.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/smoothing.hpp"

namespace volfilter {
namespace {

/// An axis of one voxel has nothing to average, but for a constant border.
Extent reach_of_box(const Length& radius, const VolumeInfo& info, Border border) {
    Extent reach =
        frameworks::reach_of(radius.in_voxels(info.geometry), frameworks::max_box_radius, info.extent);
    for (int axis = 0; axis < 3; ++axis) {
        if (info.extent[axis] == 1 && border != Border::constant) reach[axis] = 0;
    }
    return reach;
}

/// Up to this reach, adding every voxel in one stage is quicker than doubling windows in several.
constexpr std::int64_t most_for_taps = 16;

Node mean_by_taps(Graph& graph, const Node& input, const Extent& reach, Border border, double fill) {
    const Extent sides = reach + reach + Extent{1, 1, 1};
    // Taps of 1, but for a power of two that keeps each sum within the range of floats.
    frameworks::SeparableTaps taps;
    float scale = 1 / static_cast<float>(voxel_count(sides));
    for (int axis = 0; axis < 3; ++axis) {
        const double tap = sides[axis] == 1 ? 1 : frameworks::normaliser(static_cast<double>(sides[axis]));
        taps[axis].assign(sides[axis], tap);
        scale /= static_cast<float>(tap);
    }
    return frameworks::separable(graph, input, taps, border, fill,
                                 frameworks::with_values(input->info, input->info.type), scale);
}

/// STAGED_SCALE in mean.cl.
constexpr double staged_scale = 0x1p-18;

Node mean_of_part(Graph& graph, const Node& input, const Extent& reach, Border border, double fill,
                  PixelType type) {
    frameworks::TileKernel kernel = frameworks::box_kernel("smoothing/mean.cl", reach, 1);
    const auto voxels = static_cast<double>(voxel_count(reach + reach + Extent{1, 1, 1}));
    kernel.in_floats = true;
    kernel.table = to_table(std::vector{static_cast<float>(1 / voxels / staged_scale)});
    kernel.mask_warning = frameworks::smoothed_mask_warning;
    return graph.map(
        frameworks::tile_stage(input->info, reach, border, fill * staged_scale, std::move(kernel)), {input},
        frameworks::with_values(input->info, type));
}

/// By the flags of variance.cl. Values are too small only if none in the whole volume is larger.
void require_variance_in_range(std::uint32_t flags, bool saw_all_values) {
    constexpr std::uint32_t only_tiny_values = 1;
    constexpr std::uint32_t overflowed = 4;
    if ((flags & overflowed) == 0 && (flags != only_tiny_values || !saw_all_values)) return;
    throw VolumeError(
        "variance: float32 holds the squares only of differences between 1e-15 and 1e19; 'multiply' the "
        "volume first");
}

Node variance_of_part(Graph& graph, const Node& input, const Extent& reach, Border border, double fill,
                      bool is_first) {
    frameworks::TileKernel kernel = frameworks::box_kernel("smoothing/variance.cl", reach, 2);
    kernel.in_floats = true;
    if (!is_integer(input->info.type)) {
        kernel.on_flags = [is_first](std::uint32_t flags, Messages& messages) {
            require_variance_in_range(flags, is_first && messages.covers_all());
        };
    }
    return graph.map(frameworks::tile_stage(input->info, reach, border, fill, std::move(kernel)), {input},
                     frameworks::with_values(input->info, PixelType::float32));
}

}  // namespace

void Mean::declare(Declaration<Mean>& step) {
    step.name = "mean";
    step.family = "Smoothing";
    step.summary = "The mean of a box around each voxel";
    step.definition =
        "As scipy.ndimage.uniform_filter, at a cost that hardly grows past a radius of 16. Keeps the type, "
        "rounded to nearest once at the end. Before rounding it is within 1e-5 of the input's largest "
        "magnitude of the exact result.";
    step.effect = {Effect::Values::averaged, Effect::Anatomy::stays};
    step.example = "mean 2vox";
    step.method_sizes = {"2vox", "17vox", "40vox"};
    step.argument("radius", &Mean::radius, "How far the box reaches; 0 on an axis leaves that axis alone");
    frameworks::declare_border(step);
}

Node Mean::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    frameworks::require_fill(border, fill, info.type, false);
    const Extent reach = reach_of_box(radius, info, border);
    if (reach == Extent{}) return input;
    if (std::max({reach.x, reach.y, reach.z}) <= most_for_taps)
        return mean_by_taps(graph, input, reach, border, fill);
    const std::vector<Extent> parts = frameworks::box_parts(reach);
    Node node = input;
    for (const Extent& part : parts) {
        node = mean_of_part(graph, node, part, border, fill,
                            &part == &parts.back() ? info.type : PixelType::float32);
    }
    return node;
}

void Variance::declare(Declaration<Variance>& step) {
    step.name = "variance";
    step.family = "Smoothing";
    step.summary = "The variance of a box around each voxel";
    step.definition =
        "The mean squared deviation from the box's mean, as numpy.var. Gives float32. No large sums cancel: "
        "its square root is within 1e-6 of the input's largest magnitude of the exact one. "
        "A volume whose squares float32 cannot hold is refused.";
    step.effect = {Effect::Values::derived, Effect::Anatomy::stays};
    step.example = "variance 2vox";
    step.method_sizes = {"1vox", "5vox"};
    step.argument("radius", &Variance::radius,
                  "How far the box reaches; 0 on an axis leaves that axis alone");
    frameworks::declare_border(step);
}

Node Variance::lower(Graph& graph, const Node& input) const {
    frameworks::require_fill(border, fill, input->info.type, false);
    std::vector<Extent> parts = frameworks::box_parts(reach_of_box(radius, input->info, border));
    if (parts.empty()) parts.emplace_back();
    // A box's variance is the mean of its parts' variances, plus the variance of their means.
    Node mean = input;
    Node variance = variance_of_part(graph, input, parts[0], border, fill, true);
    for (std::size_t i = 1; i < parts.size(); ++i) {
        mean = mean_of_part(graph, mean, parts[i - 1], border, fill, PixelType::float32);
        const Node within = mean_of_part(graph, variance, parts[i], border, 0, PixelType::float32);
        const frameworks::Expression between = variance_of_part(graph, mean, parts[i], border, fill, false);
        variance = frameworks::voxelwise(graph, within + between, input, PixelType::float32);
    }
    return variance;
}

}  // namespace volfilter
