#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/text.hpp"
#include "filters/segmentation/levels.hpp"
#include "frameworks/wide/terms.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/smoothing.hpp"

namespace volfilter {
namespace {

using Range = Threshold::Range;
constexpr double infinity = std::numeric_limits<double>::infinity();

constexpr std::array<std::string_view, 5> method_names{"otsu", "li", "yen", "triangle", "local-mean"};

/// The values of `type` that lie above `level`, or the others. Floats are compared with the nearest float.
Range side_of(long double level, bool below, PixelType type) {
    if (below) return {-infinity, level};
    if (level == infinity) return {1, 0};
    if (is_integer(type)) return {std::floor(level) + 1, infinity};
    if (type == PixelType::float64) return {std::nextafter(static_cast<double>(level), infinity), infinity};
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

/// For each channel, and reported.
Value<Numbers> chosen_levels(Graph& graph, const Node& input, Threshold::Method method) {
    const auto choose = [method, type = input->info.type](const LevelCounts& histogram) {
        const std::optional<double> chosen = choose_level(method, histogram, type);
        if (!chosen) throw VolumeError("threshold: there is no finite value to choose a level from");
        return *chosen;
    };
    Value<Numbers> levels = from_histogram(
        graph, input, choose, method == Threshold::Method::li ? FloatBins::fine : FloatBins::coarse);
    graph.give("level", levels);
    return levels;
}

Value<std::vector<Range>> sides_of(Graph& graph, const Value<Numbers>& levels, bool below, PixelType type) {
    const auto sides = [=](const Numbers& all) {
        std::vector<Range> ranges;
        for (const double level : all) ranges.push_back(side_of(level, below, type));
        return ranges;
    };
    return graph.derive(sides, levels);
}

/// What a level that is no method marks.
Range range_of(const Threshold::Level& level, bool below, PixelType type) {
    if (const auto* value = std::get_if<double>(&level)) {
        if (std::isnan(*value)) throw ArgumentError("the level is not a number");
        return side_of(*value, below, type);
    }
    if (const auto* exact = std::get_if<Threshold::Exact>(&level)) return side_of(exact->value, below, type);
    const Range range = std::get<Range>(level);
    if (!(range.low <= range.high)) throw ArgumentError("a range goes from low to high");
    if (below) throw ArgumentError("--below goes with one level, not a range");
    return range;
}

std::optional<Threshold::Method> method_of(const Threshold::Level& level) {
    const auto* method = std::get_if<Threshold::Method>(&level);
    return method != nullptr ? std::optional(*method) : std::nullopt;
}

std::string level_word(long double level) {
    const auto nearest = static_cast<double>(level);
    if (nearest == level || !(std::abs(level) > 0x1p53 && std::abs(level) < 0x1p64))
        return fmt::format("{}", nearest);
    return fmt::format("{}{}", level < 0 ? "-" : "", static_cast<std::uint64_t>(std::abs(level)));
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
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "threshold otsu";
    step.argument("level", &Threshold::level, "A value, a range, or the method that chooses the value");
    step.option("below", &Threshold::below, "Mark what is at or below the level instead");
    step.option("radius", &Threshold::radius, "For local-mean: how far the box reaches");
    step.option("offset", &Threshold::offset,
                "For local-mean: what is taken from the mean. A negative one leaves out noise");
    frameworks::declare_border(step);
    step.result<Numbers>("level", "The level that a method has chosen");
}

Node Threshold::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    const Value<Level> given = graph.argument(level);
    const std::optional<Method> method = graph.rely_on(graph.derive(method_of, given));
    if (method == Method::local_mean) return above_local_mean(graph, input, *this);
    if (radius || offset != 0 || border != Border::nearest || fill != 0)
        throw ArgumentError("--radius, --offset, --border and --fill go with local-mean only");

    const auto for_all_channels = [below = below, type = info.type,
                                   channels = info.channels](const Level& own) {
        return std::vector(channels, range_of(own, below, type));
    };
    const Value<std::vector<Range>> ranges =
        method ? sides_of(graph, chosen_levels(graph, input, *method), below, info.type)
               : graph.derive(for_all_channels, given);
    using frameworks::Expression;
    const auto end = [&](long double Range::*which) {
        return frameworks::wide::exact_number([=](std::int64_t channel) { return (*ranges)[channel].*which; },
                                              {ranges});
    };
    const Expression voxel(input);
    return frameworks::voxelwise(graph, voxel >= end(&Range::low) && voxel <= end(&Range::high), input,
                                 PixelType::uint8, Content::mask);
}

void ValueText<Threshold::Level>::read(Threshold::Level& value, std::string_view text,
                                       const Catalogue& /*from*/) {
    const std::size_t dots = text.find("..");
    const std::optional<long double> first = text::to_exact_number(text.substr(0, dots));
    const std::optional<long double> second =
        dots == std::string_view::npos ? first : text::to_exact_number(text.substr(dots + 2));
    std::string word = text::lower(text);
    std::ranges::replace(word, '_', '-');
    if (const auto* known = std::ranges::find(method_names, word); known != method_names.end()) {
        value = static_cast<Threshold::Method>(known - method_names.begin());
    } else if (!first || !second) {
        throw ArgumentError(fmt::format("'{}' is neither a number, a range such as 10..200, nor one of {}",
                                        text, fmt::join(method_names, ", ")));
    } else if (dots == std::string_view::npos) {
        const auto nearest = static_cast<double>(*first);
        value =
            nearest == *first || std::isnan(nearest) ? Threshold::Level(nearest) : Threshold::Exact{*first};
    } else {
        value = Range{*first, *second};
    }
}

std::vector<std::string> ValueText<Threshold::Level>::write(const Threshold::Level& value) {
    if (const auto* range = std::get_if<Range>(&value))
        return {level_word(range->low) + ".." + level_word(range->high)};
    if (const auto* exact = std::get_if<Threshold::Exact>(&value)) return {level_word(exact->value)};
    if (const auto* number = std::get_if<double>(&value)) return ValueText<double>::write(*number);
    return {std::string(method_names.at(static_cast<std::size_t>(std::get<Threshold::Method>(value))))};
}

}  // namespace volfilter
