#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/text.hpp"
#include "filters/measurement/chosen.hpp"
#include "filters/segmentation/levels.hpp"
#include "frameworks/voxelwise.hpp"
#include "volfilter/filters/smoothing.hpp"

namespace volfilter {
namespace {

using Range = Threshold::Range;
constexpr double infinity = std::numeric_limits<double>::infinity();

constexpr std::array<std::string_view, 5> method_names{"otsu", "li", "yen", "triangle", "local-mean"};

/// The values of `type` that lie above `level`, or the others. Floats are compared with the nearest float.
Range side_of(double level, bool below, PixelType type) {
    if (below) return {-infinity, level};
    if (level == infinity) return {1, 0};
    if (is_integer(type)) return {std::floor(level) + 1, infinity};
    return {std::nextafter(static_cast<float>(level), static_cast<float>(infinity)), infinity};
}

/// Of the finite values in each box.
frameworks::Expression local_mean_of(Graph& graph, const Node& input, const Threshold& how) {
    using frameworks::Expression;
    const auto mean = [&](const Expression& value, double fill) {
        const Node floats = frameworks::voxelwise(graph, value, input, PixelType::float32);
        return Expression(Mean{*how.radius, how.border, fill}.lower(graph, floats));
    };
    const Expression voxel(input);
    if (is_integer(input->info.type)) return mean(voxel, how.fill);
    const Expression is_finite = Expression::abs(voxel) < infinity;
    const Expression with_zeros = mean(Expression::where(is_finite, voxel, 0), how.fill);
    return with_zeros / mean(is_finite, how.border == Border::constant ? 1 : 0);
}

Node above_local_mean(Graph& graph, const Node& input, const Threshold& how) {
    using frameworks::Expression;
    if (!how.radius) throw ArgumentError("local-mean needs the size of its box, such as --radius 10vox");
    if (!std::isfinite(how.offset)) throw ArgumentError("the offset is not a finite number");
    const Expression mean = local_mean_of(graph, input, how);
    // The mean of a flat region may be rounded to just below its value.
    const Expression margin = Expression::abs(mean) * 1e-6 - how.offset;
    const Expression height = input - mean;
    return frameworks::voxelwise(graph, how.below ? height <= margin : height > margin, input,
                                 PixelType::uint8, Content::mask);
}

}  // namespace

void Threshold::declare(Declaration<Threshold>& step) {
    step.name = "threshold";
    step.family = "Segmentation";
    step.summary = "A mask of the voxels above a level";
    step.definition =
        "Gives uint8: 1 above the level, or within the range with both ends included, and 0 elsewhere and "
        "for NaN. otsu, li, yen and triangle choose a level as skimage.filters does, and report it. They "
        "pool time points, treat each channel alone, and skip NaN and infinities. A constant volume gets its "
        "value as the level, and one with no finite value is an error. Integers have a bin each (up to "
        "65,536 bins). Floats have 256 bins, and 65,536 for li, which scikit-image takes from the values "
        "themselves. local-mean gives each voxel the mean of the finite values in its box, less the offset, "
        "as threshold_local with method='mean'. A voxel within a millionth of the mean's size of its level "
        "counts as equal to it, so flat regions are not marked.";
    step.example = "threshold otsu";
    step.argument("level", &Threshold::level, "A value, a range, or the method that chooses the value");
    step.option("below", &Threshold::below, "Mark what is at or below the level instead");
    step.option("radius", &Threshold::radius, "For local-mean: how far the box reaches");
    step.option("offset", &Threshold::offset,
                "For local-mean: what is taken from the mean. A negative one leaves out noise");
    frameworks::declare_border(step);
}

Node Threshold::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    const auto* method = std::get_if<Method>(&level);
    if (method != nullptr && *method == Method::local_mean) return above_local_mean(graph, input, *this);
    if (radius || offset != 0 || border != Border::nearest || fill != 0)
        throw ArgumentError("--radius, --offset, --border and --fill go with local-mean only");

    const auto ranges = std::make_shared<std::vector<Range>>(info.channels);
    if (const auto* value = std::get_if<double>(&level)) {
        if (std::isnan(*value)) throw ArgumentError("the level is not a number");
        std::fill(ranges->begin(), ranges->end(), side_of(*value, below, info.type));
    } else if (const auto* range = std::get_if<Range>(&level)) {
        if (!(range->low <= range->high)) throw ArgumentError("a range goes from low to high");
        if (below) throw ArgumentError("--below goes with one level, not a range");
        std::fill(ranges->begin(), ranges->end(), *range);
    } else {
        ChosenValues report("threshold", "level", info.channels);
        add_histogram(
            graph, input,
            [ranges, method = *method, below = below, type = info.type, report](
                std::int64_t channel, const LevelCounts& histogram, Messages& messages) mutable {
                const std::optional<double> chosen = choose_level(method, histogram, type);
                if (!chosen) throw VolumeError("threshold: there is no finite value to choose a level from");
                (*ranges)[channel] = side_of(*chosen, below, type);
                report.add(*chosen, messages);
            },
            *method == Method::li ? FloatBins::fine : FloatBins::coarse);
    }
    using frameworks::Expression;
    const Expression low = Expression::measured([ranges](std::int64_t c) { return (*ranges)[c].low; });
    const Expression high = Expression::measured([ranges](std::int64_t c) { return (*ranges)[c].high; });
    const Expression voxel(input);
    return frameworks::voxelwise(graph, voxel >= low && voxel <= high, input, PixelType::uint8,
                                 Content::mask);
}

void ValueText<Threshold::Level>::read(Threshold::Level& value, std::string_view text,
                                       const Catalogue& /*from*/) {
    const std::size_t dots = text.find("..");
    const std::optional<double> first = text::to_number(text.substr(0, dots));
    const std::optional<double> second =
        dots == std::string_view::npos ? first : text::to_number(text.substr(dots + 2));
    std::string word = text::lower(text);
    std::ranges::replace(word, '_', '-');
    if (const auto* known = std::ranges::find(method_names, word); known != method_names.end()) {
        value = static_cast<Threshold::Method>(known - method_names.begin());
    } else if (!first || !second) {
        throw ArgumentError(fmt::format("'{}' is neither a number, a range such as 10..200, nor one of {}",
                                        text, fmt::join(method_names, ", ")));
    } else if (dots == std::string_view::npos) {
        value = *first;
    } else {
        value = Range{*first, *second};
    }
}

std::vector<std::string> ValueText<Threshold::Level>::write(const Threshold::Level& value) {
    if (const auto* range = std::get_if<Range>(&value))
        return {fmt::format("{}..{}", range->low, range->high)};
    if (const auto* number = std::get_if<double>(&value)) return ValueText<double>::write(*number);
    return {std::string(method_names.at(static_cast<std::size_t>(std::get<Threshold::Method>(value))))};
}

}  // namespace volfilter
