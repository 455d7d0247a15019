#include <fmt/core.h>

#include <cmath>

#include "filters/growing/spreading.hpp"
#include "filters/measurement/histogram.hpp"
#include "filters/objects/objects.hpp"
#include "frameworks/frame_number.hpp"
#include "frameworks/wide/terms.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/growing.hpp"

namespace volfilter {
namespace {

using frameworks::Expression;

/// Each voxel less the height. An integer may be cut off at the end of its type.
Expression lowered_by(double height, const Node& values, bool has_margin) {
    const Expression voxel(values);
    const PixelType type = values->info.type;
    if (is_integer(type)) {
        const PixelType wide_enough = size_of(type) < 4 ? PixelType::uint16 : PixelType::uint32;
        return (voxel - Expression(std::ceil(height)).to(wide_enough)).to(type);
    }
    if (!has_margin) return voxel - height;
    // As scikit-image, which so counts peaks as equal that differ only by rounding.
    const Expression size = Expression::abs(voxel);
    return voxel - height - Expression::where(size < HUGE_VAL, 2e-6 * size, 0);
}

/// Of its finite values.
Expression least_of_each_frame(Graph& graph, const Node& values) {
    const Selection frames(graph, values, std::nullopt, true);
    const auto ranges = finite_ranges(graph, frames);
    const auto least = [=](std::int64_t time, std::int64_t channel) {
        return (*ranges)[frames.group_of(time, channel)].least;
    };
    return frameworks::frame_number(values->info.type, {least}, {ranges});
}

}  // namespace

void HMaxima::declare(Declaration<HMaxima>& step) {
    step.name = "h-maxima";
    step.family = "Growing";
    step.summary = "A mask of the peaks that stand out by a height";
    step.definition =
        "Gives uint8: 1 on each peak from which every path to a higher voxel first descends by HEIGHT or "
        "more, "
        "and which lies that far above the least finite value. Each time point and channel is taken by "
        "itself. That equals "
        "skimage.morphology.h_maxima, whose default is --connectivity 26. Peaks of float32 that differ by "
        "under two millionths count as equal. NaN is no peak, and no path leads through it. float64 is taken "
        "as float32, and 64-bit integers have to fit 32 bits.";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.frames = FrameScope::apart;
    step.example = "gaussian 2mm h-maxima 20 dilate 3mm";
    step.argument("height", &HMaxima::height, "How far a peak must stand out, in the voxels' unit");
    step.option("connectivity", &HMaxima::connectivity, growing::neighbours_help);
}

Node HMaxima::lower(Graph& graph, const Node& input) const {
    if (!(static_cast<float>(height) > 0) || !std::isfinite(static_cast<float>(height))) {
        throw ArgumentError(fmt::format(
            "the height must be finite and above 0, not {}; 'local-maxima' finds peaks of any height",
            height));
    }
    const Node values = is_native(input->info.type) ? input : frameworks::wide::narrowed(graph, input);
    const PixelType type = values->info.type;
    const Expression least = least_of_each_frame(graph, values);
    const Expression marker = lowered_by(height, values, input->info.type == PixelType::float32);
    const Expression level =
        growing::spread(graph, values, frameworks::voxelwise(graph, marker, values, type), false,
                        objects::checked_connectivity(connectivity));
    const Expression voxel(values);
    // The second holds where the first is lost to rounding, and at infinity.
    const Expression stands_out = voxel - level >= height || level <= marker;
    return frameworks::voxelwise(graph, stands_out && voxel - least >= height, input, PixelType::uint8,
                                 Content::mask);
}

}  // namespace volfilter
