#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/text.hpp"
#include "filters/measurement/histogram.hpp"
#include "filters/measurement/percentiles.hpp"
#include "filters/voxelwise/range_words.hpp"
#include "frameworks/wide/terms.hpp"
#include "meaning/display_range.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/voxelwise.hpp"

namespace volfilter {
namespace {

using frameworks::Expression;

struct Pair {
    double low = 0;
    double high = 0;
};

/// The two ends of a range in each channel, which may have to be measured first.
struct Ends {
    /// A number that follows from them.
    template <class Function>
    Expression number(Function function) const {
        return Expression::of(
            pairs, [function](const auto& all, std::int64_t channel) { return function(all[channel]); });
    }

    Value<std::vector<Pair>> pairs;
};

std::string word_of(const Intensity& intensity) {
    return fmt::format("{}{}", intensity.value, intensity.is_percentile ? "%" : "");
}

void require_end(double value, bool finite) {
    if (!(std::abs(value) <= FLT_MAX) && (finite || !std::isinf(value)))
        throw ArgumentError(fmt::format("{} cannot be an end of the range", value));
}

/// `step` begins the messages of the run, which has by then left it.
Ends ends_of(Graph& graph, const Node& input, const IntensityRange& range, const char* step, bool finite) {
    std::vector<double> percents;
    for (const Intensity& end : {range.low, range.high}) {
        if (end.is_percentile) {
            if (!(end.value >= 0 && end.value <= 100))
                throw ArgumentError(fmt::format("a percentile is from 0% to 100%, not {}", word_of(end)));
            percents.push_back(end.value);
        } else {
            require_end(end.value, finite);
        }
    }
    if (percents.size() != 1 && range.low.value > range.high.value) {
        throw ArgumentError(fmt::format("a range goes from low to high, not from {} to {}",
                                        word_of(range.low), word_of(range.high)));
    }
    if (percents.empty()) return {std::vector(input->info.channels, Pair{range.low.value, range.high.value})};

    const auto pairs_of = [=](const std::vector<Percentiles>& channels) {
        std::vector<Pair> pairs;
        for (const Percentiles& found : channels) {
            if (found.count == 0)
                throw VolumeError(fmt::format("{}: there is only NaN to take a percentile of", step));
            const double low = range.low.is_percentile ? found.values.front() : range.low.value;
            const double high = range.high.is_percentile ? found.values.back() : range.high.value;
            if (!(low <= high && (!finite || std::isfinite(high - low)))) {
                throw VolumeError(
                    fmt::format("{}: {} to {} is {} to {} here; give a finite range from low to high", step,
                                word_of(range.low), word_of(range.high), low, high));
            }
            pairs.push_back({low, high});
        }
        return pairs;
    };
    return {graph.derive(pairs_of, percentiles_of(graph, input, std::move(percents)))};
}

Ends finite_ends_of(Graph& graph, const Node& input) {
    const auto pairs_of = [](const std::vector<FiniteRange>& ranges) {
        std::vector<Pair> pairs;
        for (const FiniteRange& range : ranges) {
            if (range.empty()) throw VolumeError("rescale: there is no finite value to take a range from");
            pairs.push_back({range.least, range.greatest});
        }
        return pairs;
    };
    return {graph.derive(pairs_of, finite_ranges(graph, input))};
}

/// The nearest float on one side of `value`, with which floats compare as they do with it.
double float_beside(double value, double side) {
    const auto nearest = static_cast<float>(value);
    return (value - nearest) * side > 0 ? std::nextafter(nearest, static_cast<float>(side * HUGE_VAL))
                                        : nearest;
}

/// 64-bit integers enter whole, so that a narrow range far from zero is still resolved.
Node fit_to_stretch(Graph& graph, const Node& input) {
    return is_integer(input->info.type) ? input : frameworks::wide::narrowed(graph, input);
}

/// Maps `from` linearly to `low` and `high`, and what lies beyond it to those.
Node stretch(Graph& graph, const Node& input, const Ends& from, double low, double high) {
    if (!(std::abs(low) <= 1e37 && std::abs(high) <= 1e37))
        throw ArgumentError(fmt::format("the new ends, {} and {}, must lie within 1e37 of 0", low, high));
    // A power of two that brings the width near 1, so that nothing overflows; it changes no digit.
    const auto unit = [](const Pair& ends) {
        int exponent = 0;
        std::frexp(ends.high - ends.low, &exponent);
        return std::ldexp(1.0, std::clamp(-exponent, -126, 126));
    };
    // The lower end is taken off in two parts, or its rounding would show in a narrow range far from zero.
    const bool whole = is_integer(input->info.type);
    const PixelType type = input->info.type;
    const auto most = [=](const Pair& ends) -> double {
        return whole ? std::clamp(std::rint(ends.low), lowest_value(type), highest_value(type))
                     : static_cast<float>(ends.low);
    };
    const Expression voxel(input);
    const Expression scale = from.number(unit);
    const Expression near =
        whole ? (voxel - from.number(most)) * scale
              : voxel * scale - from.number([=](const Pair& ends) { return most(ends) * unit(ends); });
    const Expression offset =
        near - from.number([=](const Pair& ends) { return (ends.low - most(ends)) * unit(ends); });
    const Expression line = offset * (high - low) / from.number([=](const Pair& ends) {
        return (ends.high - ends.low) * unit(ends);
    }) + low;
    const Expression within =
        Expression::min(Expression::max(line, std::min(low, high)), std::max(low, high));

    const Expression first =
        from.number([=](const Pair& ends) { return whole ? ends.low : float_beside(ends.low, -1); });
    const Expression last =
        from.number([=](const Pair& ends) { return whole ? ends.high : float_beside(ends.high, 1); });
    Node result = frameworks::voxelwise(
        graph, Expression::where(voxel <= first, low, Expression::where(voxel >= last, high, within)), input,
        PixelType::float32);
    meaning::note_display_range(graph, result, low, high);
    return result;
}

constexpr const char* percentile_definition =
    "A percentile, such as 99%, is numpy.nanpercentile's: exact, pooled over time, and of each channel "
    "alone.";

}  // namespace

void Clamp::declare(Declaration<Clamp>& step) {
    step.name = "clamp";
    step.family = "Voxel by voxel";
    step.summary = "Limit the voxels to a range";
    step.definition = fmt::format(
        "Keeps the type, and exactly those voxels that are within the range or NaN. The others become the "
        "nearer end, rounded to nearest. -inf or inf leaves an end open. {}",
        percentile_definition);
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "clamp 0 99.5%";
    step.argument("low", &Clamp::low, "The least value");
    step.argument("high", &Clamp::high, "The greatest value");
}

Node Clamp::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    const Ends ends = ends_of(graph, input, {low, high}, "clamp", false);
    if (is_integer(info.type) && ((!low.is_percentile && std::rint(low.value) > highest_value(info.type)) ||
                                  (!high.is_percentile && std::rint(high.value) < lowest_value(info.type)))) {
        throw ArgumentError(fmt::format("{} voxels cannot hold any value from {} to {}; cast them first",
                                        to_string(info.type), word_of(low), word_of(high)));
    }
    const Expression least = ends.number([](const Pair& pair) { return pair.low; }).to(info.type);
    const Expression greatest = ends.number([](const Pair& pair) { return pair.high; }).to(info.type);
    // In this order a voxel that equals an end stays, with the sign of its zero.
    return frameworks::voxelwise(graph, Expression::min(greatest, Expression::max(least, input)), input,
                                 info.type);
}

void Rescale::declare(Declaration<Rescale>& step) {
    step.name = "rescale";
    step.family = "Voxel by voxel";
    step.summary = "Map the values linearly to a new range";
    step.definition = fmt::format(
        "Gives float32. The ends of the old range, and all beyond them, become exactly LOW and HIGH; the "
        "rest is within 1e-6 of the larger of those, in magnitude. NaN stays. If the old range is one value, "
        "that becomes LOW. {}",
        percentile_definition);
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "rescale 0 255 --from 1% 99% cast uint8";
    step.argument("low", &Rescale::low, "What the lower end becomes");
    step.argument("high", &Rescale::high, "What the upper end becomes; below LOW, it inverts");
    step.option("from", &Rescale::from,
                "The old range, in numbers or percentiles; else that of the finite values")
        .word_count = 2;
}

Node Rescale::lower(Graph& graph, const Node& input) const {
    const Node values = fit_to_stretch(graph, input);
    return stretch(graph, values,
                   from ? ends_of(graph, values, *from, "rescale", true) : finite_ends_of(graph, values), low,
                   high);
}

void Window::declare(Declaration<Window>& step) {
    step.name = "window";
    step.family = "Voxel by voxel";
    step.summary = "Map a window of values to 0 to 1, as a viewer does";
    step.definition =
        "Gives float32: rescale, from LEVEL - WIDTH / 2 and LEVEL + WIDTH / 2. This is DICOM's LINEAR_EXACT.";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "window 40 400 --high 255 cast uint8";
    step.argument("level", &Window::level, "The middle of the window");
    step.argument("width", &Window::width, "Its whole width");
    step.option("low", &Window::low, "What its lower end becomes");
    step.option("high", &Window::high, "What its upper end becomes");
}

Node Window::lower(Graph& graph, const Node& input) const {
    const auto pairs_of = [channels = input->info.channels](double middle, double whole) {
        if (!(whole > 0)) throw ArgumentError(fmt::format("the width must be above 0, not {}", whole));
        const Pair pair{middle - whole / 2, middle + whole / 2};
        require_end(pair.low, true);
        require_end(pair.high, true);
        return std::vector(channels, pair);
    };
    return stretch(graph, fit_to_stretch(graph, input),
                   {graph.derive(pairs_of, graph.argument(level), graph.argument(width))}, low, high);
}

void ValueText<Intensity>::read(Intensity& value, std::string_view text, const Catalogue& from) {
    const bool is_percentile = text.ends_with('%');
    const std::string_view digits = text.substr(0, text.size() - (is_percentile ? 1 : 0));
    if (!text::to_number(digits))
        throw ArgumentError(fmt::format("'{}' is neither a number nor a percentile such as 99.5%", text));
    double number = 0;
    ValueText<double>::read(number, digits, from);
    value = is_percentile ? Intensity::percentile(number) : number;
}

std::vector<std::string> ValueText<Intensity>::write(const Intensity& value) {
    return {word_of(value)};
}

void ValueText<IntensityRange>::read(IntensityRange& value, std::string_view text, const Catalogue& from) {
    const std::vector<std::string_view> words = ends_in(text);
    if (words.size() != 2)
        throw ArgumentError(fmt::format("'{}' is not two values, such as 0..255 or 1% 99%", text));
    ValueText<Intensity>::read(value.low, words[0], from);
    ValueText<Intensity>::read(value.high, words[1], from);
}

std::vector<std::string> ValueText<IntensityRange>::write(const IntensityRange& value) {
    return {word_of(value.low) + " " + word_of(value.high)};
}

}  // namespace volfilter
