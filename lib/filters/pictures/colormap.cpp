#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/text.hpp"
#include "filters/measurement/histogram.hpp"
#include "filters/measurement/percentiles.hpp"
#include "filters/pictures/painting.hpp"
#include "filters/pictures/palette.hpp"
#include "frameworks/wide/terms.hpp"
#include "meaning/display_range.hpp"
#include "volfilter/extend/components.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter::pictures {
namespace {

using frameworks::Expression;

Value<std::vector<Levels>> levels_within(Graph& graph, const Node& values, const IntensityRange& range) {
    std::vector<double> percents;
    for (const Intensity& end : {range.low, range.high}) {
        if (end.is_percentile ? !(end.value >= 0 && end.value <= 100) : !(std::abs(end.value) <= FLT_MAX)) {
            throw ArgumentError(
                fmt::format("{} cannot be an end of the range", ValueText<Intensity>::write(end)[0]),
                {.parameter = "range"});
        }
        if (end.is_percentile) percents.push_back(end.value);
    }
    if (percents.size() != 1 && !(range.low.value < range.high.value))
        throw ArgumentError("a range goes from low to high; --invert turns the colours",
                            {.parameter = "range"});
    if (percents.empty())
        return std::vector(values->info.channels, Levels{range.low.value, range.high.value});
    const auto levels_of = [range](const std::vector<Percentiles>& channels) {
        std::vector<Levels> levels;
        for (const Percentiles& found : channels) {
            const double low = range.low.is_percentile ? found.values.front() : range.low.value;
            const double high = range.high.is_percentile ? found.values.back() : range.high.value;
            levels.push_back(low > high ? Levels{low, low + std::max(std::abs(low), 1.0)}
                                        : usable_levels(low, high));
        }
        return levels;
    };
    return graph.derive(levels_of, percentiles_of(graph, values, std::move(percents)));
}

/// The parts of a colour or a vector share their levels, which begin at zero.
Value<std::vector<Levels>> measured_levels(Graph& graph, const Node& values, bool are_parts) {
    const auto levels_of = [are_parts](const std::vector<FiniteRange>& ranges) {
        const double greatest = std::ranges::max(ranges, {}, &FiniteRange::greatest).greatest;
        std::vector<Levels> levels;
        levels.reserve(ranges.size());
        for (const FiniteRange& range : ranges)
            levels.push_back(are_parts ? usable_levels(0, greatest)
                                       : usable_levels(range.least, range.greatest));
        return levels;
    };
    return graph.derive(levels_of, finite_ranges(graph, values));
}

/// As microscopists merge channels. Two are green and magenta, which the colour-blind tell apart.
Meaning::Colour colour_of_channel(const VolumeInfo& info, std::size_t channel) {
    constexpr std::array<Meaning::Colour, 6> plain{
        {{255, 0, 0}, {0, 255, 0}, {0, 0, 255}, {0, 255, 255}, {255, 0, 255}, {255, 255, 0}}};
    if (info.content == Content::colour) return channel < 3 ? plain[channel] : Meaning::Colour{};
    const auto& own = info.meaning.channel_colours;
    if (info.content != Content::vectors && channel < own.size() && own[channel]) return *own[channel];
    if (info.content != Content::vectors && info.channels == 2) return plain[channel == 0 ? 1 : 4];
    return channel < plain.size() ? plain[channel]
                                  : colour_of_label({}, static_cast<std::int64_t>(channel) + 1);
}

/// The luma of Rec. 709.
Node brightness_of(Graph& graph, const Node& colour) {
    const auto part = [&](std::int64_t channel) { return Expression(graph.channel(colour, channel)); };
    return frameworks::voxelwise(graph, 0.2126 * part(0) + 0.7152 * part(1) + 0.0722 * part(2),
                                 graph.channel(colour, 0), PixelType::float32);
}

}  // namespace

Levels usable_levels(double low, double high) {
    if (!(low <= high)) return {};
    low = std::clamp<double>(low, -FLT_MAX, FLT_MAX);
    high = std::clamp<double>(high, -FLT_MAX, FLT_MAX);
    if (low < high) return {low, high};
    return low > 0 ? Levels{0, low} : Levels{low, low + std::max(-low, 1.0)};
}

Shading shading_of(Graph& graph, const Node& input, const Colormap& map) {
    const VolumeInfo& info = input->info;
    const bool is_colour = info.content == Content::colour && info.channels >= 3;
    const bool merges = info.channels > 1 && map.name == Colormap::Name::automatic;
    if (info.channels > (merges ? frameworks::max_components : 1) && !is_colour) {
        throw VolumeError(fmt::format("a colour map shows one channel, and 'colormap auto' merges up to {}, "
                                      "but there are {}; pick one with --channel",
                                      frameworks::max_components, info.channels),
                          {.remedy = "channel"});
    }
    Shading shading{frameworks::wide::narrowed(graph, input)};
    if (is_colour && !merges) shading.values = brightness_of(graph, shading.values);
    if (merges && info.content == Content::vectors) {
        shading.values =
            frameworks::voxelwise(graph, Expression::abs(shading.values), shading.values, PixelType::float32);
    }

    const std::int64_t channels = shading.values->info.channels;
    for (std::int64_t i = 0; i < channels; ++i) {
        Ramp& ramp = shading.ramps.emplace_back(
            merges ? ramp_up_to(colour_of_channel(info, i))
                   : ramp_of(map.name == Colormap::Name::automatic ? Colormap::Name::gray : map.name));
        if (map.invert) std::ranges::reverse(ramp);
    }

    auto known = meaning::display_range(graph, input);
    if (is_colour && info.type == PixelType::uint8) known = {0, 255};
    if (info.content == Content::mask && is_integer(info.type) && lowest_value(info.type) == 0)
        known = {0, 1};
    shading.levels =
        map.range ? levels_within(graph, shading.values, *map.range)
        : known   ? Value(std::vector(channels, usable_levels(known->first, known->second)))
                  : measured_levels(graph, shading.values, is_colour || info.content == Content::vectors);
    return shading;
}

}  // namespace volfilter::pictures

namespace volfilter {

void Colormap::declare(Declaration<Colormap>& step) {
    step.name = "colormap";
    step.family = "Pictures";
    step.summary = "Turn values into colours";
    step.definition =
        "Gives colour of uint8. The range is spread over 256 colours, and NaN is black. After window or "
        "rescale "
        "the range is what they give, and otherwise that of the finite values, pooled over time. auto is "
        "gray "
        "for one channel, gives each label its colour, merges channels in their colours, and shows a "
        "vector's "
        "three components as red, green and blue.";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "colormap viridis";
    step.argument("name", &Colormap::name, "The colours");
    step.option("range", &Colormap::range, "The values of the first and the last colour, or percentiles")
        .word_count = 2;
    step.option("invert", &Colormap::invert, "Takes the colours from the last to the first");
}

Node Colormap::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    if (name == Name::labels || (name == Name::automatic && info.content == Content::labels)) {
        if (range || invert)
            throw ArgumentError("--range and --invert have no effect on the colours of labels");
        return pictures::paint(graph, info, {}, {pictures::labels_on(graph, input, info)});
    }
    return pictures::paint(graph, info, pictures::shading_of(graph, input, *this));
}

void ValueText<Colormap::Name>::read(Value& value, std::string_view text, const Catalogue& /*from*/) {
    value = static_cast<Value>(detail::read_choice(text::lower(text) == "grey" ? "gray" : text, name));
}

std::vector<std::string> ValueText<Colormap::Name>::write(const Value& value) {
    return {detail::write_choice(static_cast<std::size_t>(value), name)};
}

}  // namespace volfilter
