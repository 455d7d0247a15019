#include "filters/pictures/painting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "filters/pictures/palette.hpp"
#include "frameworks/rows.hpp"
#include "frameworks/wide/terms.hpp"
#include "graph/hooks.hpp"
#include "volfilter/extend/components.hpp"

namespace volfilter::pictures {
namespace {

/// `Scale` in paint.cl.
struct PaintScale {
    std::uint32_t whole;
    float unit;
    float origin;
    float gain;
    Ramp ramp;
    std::uint32_t black = 0;
};

PaintScale paint_scale(const Levels& levels, const Ramp& ramp, PixelType type) {
    const auto finite = [](double value) {
        return static_cast<float>(std::clamp<double>(value, -FLT_MAX, FLT_MAX));
    };
    const double width = levels.high - levels.low;
    if (is_integer(type)) {
        // It is taken off exactly, so that a narrow range far from zero is still resolved.
        const double whole = std::clamp(std::rint(levels.low), lowest_value(type), highest_value(type));
        return {static_cast<std::uint32_t>(static_cast<std::int64_t>(whole)), 1, finite(levels.low - whole),
                finite(255 / width), ramp};
    }
    // A power of two that brings the width near 1, so that nothing overflows.
    const double unit = std::ldexp(1.0, std::clamp(-std::ilogb(width), -126, 126));
    return {0, finite(unit), finite(levels.low * unit), finite(255 / (width * unit)), ramp};
}

class PaintStage final : public MapStage, public TakesWideVoxels {
public:
    PaintStage(const Shading& shading, const Marking& marking, const Extent& extent)
        : ramps_(shading.ramps),
          levels_(shading.levels),
          opacity_(static_cast<float>(marking.opacity)),
          extent_(extent) {
        if (shading.values) type_ = shading.values->info.type;
        if (!marking.labels) return;
        palette_ = palette_table(marking.labels->info.meaning);
        has_float_labels_ = !is_integer(marking.labels->info.type);
        // Outlines are drawn within slices, or the caps of each object would be filled.
        if (marking.outline) reach_ = {1, 1, extent.x == 1 || extent.y == 1 ? 1 : 0};
    }

    double cost(const Target& /*target*/) const override {
        return 16.0 * static_cast<double>(ramps_.size()) + (palette_.empty() ? 0 : 100);
    }
    bool raises_flags() const override { return has_float_labels_; }
    void on_flags(std::uint32_t /*flags*/, Messages& /*messages*/) const override {
        throw VolumeError("the labels to draw hold values that are no whole numbers; threshold them first");
    }
    int output_components() const override { return 3; }
    int components(std::size_t input) const override { return is_labels(input) ? 1 : std::ssize(ramps_); }
    Region needs(std::size_t input, const Region& output) const override {
        return is_labels(input) ? with_halo(output, reach_, Border::nearest, extent_) : output;
    }
    std::vector<AnyValue> values() const override {
        return ramps_.empty() ? std::vector<AnyValue>{} : std::vector<AnyValue>{levels_};
    }

    std::size_t table_bytes() const override {
        return ramps_.size() * sizeof(PaintScale) + palette_.size() * sizeof(std::uint32_t);
    }
    std::vector<std::byte> table() const override {
        std::vector<PaintScale> scales;
        for (std::size_t i = 0; i < ramps_.size(); ++i)
            scales.push_back(paint_scale(levels_->at(i), ramps_[i], type_));
        std::vector<std::byte> bytes = to_table(scales);
        const std::vector<std::byte> palette = to_table(palette_);
        bytes.insert(bytes.end(), palette.begin(), palette.end());
        return bytes;
    }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const Kernel kernel = frameworks::built_in(
            launch, "pictures/paint.cl", "paint",
            fmt::format("-DSHADED={:d} -DMARKED={:d}", !ramps_.empty(), !palette_.empty()),
            {kernel_struct<PaintScale>("Scale")});
        const Extent& extent = launch.region.extent;
        const Grid grid =
            launch.target.uses_cpu_schedule()
                ? frameworks::row_grid(launch.target, extent)
                : Grid(extent.x, std::min<std::int64_t>(extent.y * extent.z, 1 << 15))
                      .rounded_up_to({frameworks::group_width, frameworks::group_rows(launch.target), 1});
        const Brick& values = launch.inputs.front();
        const Brick& labels = launch.inputs.back();
        kernel(grid, values.memory, values.shape, labels.memory, labels.shape, launch.output->memory,
               launch.output->shape, to_int3(launch.region.start), to_int3(extent), launch.table, opacity_,
               to_int3(reach_), launch.flags);
    }

private:
    bool is_labels(std::size_t input) const { return input > 0 || ramps_.empty(); }

    std::vector<Ramp> ramps_;
    Value<std::vector<Levels>> levels_;
    PixelType type_ = PixelType::uint8;
    std::vector<std::uint32_t> palette_;
    bool has_float_labels_ = false;
    float opacity_;
    Extent reach_{};
    Extent extent_;
};

}  // namespace

Node paint(Graph& graph, const VolumeInfo& like, const Shading& shading, const Marking& marking) {
    std::vector<Node> inputs;
    if (shading.values) inputs.push_back(frameworks::as_components(graph, shading.values));
    Marking native = marking;
    if (marking.labels) {
        if (!is_integer(marking.labels->info.type))
            native.labels = frameworks::wide::narrowed(graph, marking.labels);
        inputs.push_back(native.labels);
    }
    VolumeInfo info = frameworks::with_values(like, PixelType::uint8, Content::intensity);
    info.channels = 1;
    info.meaning = {.frame_of_reference = like.meaning.frame_of_reference,
                    .frame_times = like.meaning.frame_times};
    const Node colours = frameworks::as_channels(
        graph, graph.map(std::make_shared<PaintStage>(shading, native, like.extent), inputs, info));
    info = colours->info;
    info.content = Content::colour;
    return graph.described_as(colours, std::move(info));
}

}  // namespace volfilter::pictures
