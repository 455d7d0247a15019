#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/text.hpp"
#include "filters/measurement/chosen.hpp"
#include "filters/measurement/histogram.hpp"
#include "filters/skeletons/voxelwise.hpp"
#include "volfilter/filters/segmentation.hpp"

namespace volfilter {
namespace {

using Range = Threshold::Range;
constexpr double infinity = std::numeric_limits<double>::infinity();

/// The level that gives the classes at or below it, and above it, the greatest variance between them.
/// If all values are in one bin, that bin's.
std::optional<double> otsu_level(const LevelCounts& histogram) {
    const auto& [counts, levels] = histogram;
    long double count = 0;
    long double sum = 0;
    for (std::size_t bin = 0; bin < counts.size(); ++bin) {
        count += counts[bin];
        sum += counts[bin] * static_cast<long double>(levels[bin]);
    }
    std::optional<double> best;
    long double best_variance = 0;
    long double count_below = 0;
    long double sum_below = 0;
    for (std::size_t bin = 0; bin < counts.size(); ++bin) {
        if (counts[bin] == 0) continue;
        count_below += counts[bin];
        sum_below += counts[bin] * static_cast<long double>(levels[bin]);
        const long double count_above = count - count_below;
        const long double gap =
            count_above == 0 ? 0 : sum_below / count_below - (sum - sum_below) / count_above;
        const long double variance = count_below * count_above * gap * gap;
        if (!best || variance > best_variance) {
            best = levels[bin];
            best_variance = variance;
        }
    }
    return best;
}

/// The values of `type` that lie above `level`, or the others. Floats are compared with the nearest float.
Range side_of(double level, bool below, PixelType type) {
    if (below) return {-infinity, level};
    if (level == infinity) return {1, 0};
    if (is_integer(type)) return {std::floor(level) + 1, infinity};
    return {std::nextafter(static_cast<float>(level), static_cast<float>(infinity)), infinity};
}

}  // namespace

void Threshold::declare(Declaration<Threshold>& step) {
    step.name = "threshold";
    step.family = "Segmentation";
    step.summary = "A mask of the voxels above a level";
    step.definition =
        "Gives uint8: 1 above the level, or within the range with both ends included, and 0 elsewhere and "
        "for NaN. "
        "otsu maximises the variance between the two classes, as skimage.filters.threshold_otsu does, and "
        "reports its "
        "level. It pools time points, treats each channel alone, and skips NaN and infinities. Integers have "
        "a bin "
        "each (up to 65,536 bins), and floats 256 bins.";
    step.example = "threshold otsu";
    step.argument("level", &Threshold::level, "A value, a range, or the method that chooses the value");
    step.option("below", &Threshold::below, "Mark what is at or below the level instead");
}

Node Threshold::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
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
        add_histogram(graph, input,
                      [ranges, below = below, type = info.type, report](
                          std::int64_t channel, const LevelCounts& histogram, Messages& messages) mutable {
                          const std::optional<double> chosen = otsu_level(histogram);
                          if (!chosen)
                              throw Error("threshold: there is no finite value to choose a level from");
                          (*ranges)[channel] = side_of(*chosen, below, type);
                          report.add(*chosen, messages);
                      });
    }
    using skeletons::Expression;
    const Expression low = Expression::measured([ranges](std::int64_t c) { return (*ranges)[c].low; });
    const Expression high = Expression::measured([ranges](std::int64_t c) { return (*ranges)[c].high; });
    const Expression voxel(input);
    return skeletons::voxelwise(graph, voxel >= low && voxel <= high, input, PixelType::uint8, Content::mask);
}

void ValueText<Threshold::Level>::read(Threshold::Level& value, std::string_view text,
                                       const Catalogue& /*from*/) {
    const std::size_t dots = text.find("..");
    const std::optional<double> first = text::to_number(text.substr(0, dots));
    const std::optional<double> second =
        dots == std::string_view::npos ? first : text::to_number(text.substr(dots + 2));
    if (text::lower(text) == "otsu") {
        value = Threshold::Method::otsu;
    } else if (!first || !second) {
        throw ArgumentError(fmt::format("'{}' is neither a number, a range such as 10..200, nor otsu", text));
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
    return {"otsu"};
}

}  // namespace volfilter
