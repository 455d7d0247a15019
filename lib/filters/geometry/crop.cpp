#include <fmt/core.h>

#include "core/partial_scale.hpp"
#include "core/text.hpp"
#include "frameworks/rearrange.hpp"
#include "volfilter/filters/geometry.hpp"

namespace volfilter {
namespace {

std::string range_text(const Crop::Range& range) {
    const auto end_text = [](const std::optional<std::int64_t>& end) {
        return end ? std::to_string(*end) : "";
    };
    return end_text(range.start) + ":" + end_text(range.end);
}

}  // namespace

Crop::Ranges::Ranges(const Region& region) {
    if (region.empty() || region.start.x < 0 || region.start.y < 0 || region.start.z < 0)
        throw ArgumentError(
            fmt::format("crop: the region {} is empty, or starts below 0", to_string(region)));
    for (int axis = 0; axis < 3; ++axis) axes[axis] = {region.start[axis], region.end()[axis]};
}

void ValueText<Crop::Ranges>::read(Value& value, std::string_view text, const Catalogue& /*from*/) {
    const auto require = [&](bool holds) {
        if (!holds)
            throw ArgumentError(
                fmt::format("'{}' is not three ranges of voxels; write it like 10:74,:,0:32", text));
    };
    const auto end_of = [&](std::string_view word) {
        const std::optional<std::int64_t> end = text::to_integer(text::trim(word));
        require(end || text::trim(word).empty());
        return end;
    };
    const std::vector<std::string_view> ranges = text::split(text, ',');
    require(ranges.size() == 3);
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::vector<std::string_view> ends = text::split(ranges[axis], ':');
        require(ends.size() == 2);
        value.axes[axis] = {end_of(ends[0]), end_of(ends[1])};
    }
}

std::vector<std::string> ValueText<Crop::Ranges>::write(const Value& value) {
    return {fmt::format("{},{},{}", range_text(value.axes[0]), range_text(value.axes[1]),
                        range_text(value.axes[2]))};
}

void Crop::declare(Declaration<Crop>& step) {
    step.name = "crop";
    step.family = "Geometry";
    step.summary = "Keeps a box of voxels";
    step.definition =
        "Keeps the voxels from START up to, but not including, END along x, y and z. An end that is left out "
        "is the volume's, and a negative one counts back from the far end. The voxels stay where they are in "
        "the world. Exact; keeps the type. Only the box is read from an uncompressed file.";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "crop 10:74,:,0:32";
    step.argument("ranges", &Crop::ranges, "START:END for x, y and z, with commas between them");
}

Node Crop::lower(Graph& graph, const Node& input) const {
    VolumeInfo result = input->info;
    Index first;
    for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t side = result.extent[axis];
        const auto position = [&](std::int64_t end) { return end < 0 ? side + end : end; };
        const Range& range = ranges.axes[axis];
        first[axis] = position(range.start.value_or(0));
        const std::int64_t end = position(range.end.value_or(side));
        if (first[axis] < 0 || end > side || first[axis] >= end) {
            throw ArgumentError(fmt::format("{} along {} is empty, or does not lie within the volume's {}",
                                            range_text(range), "xyz"[axis], to_string(input->info.extent)));
        }
        result.extent[axis] = end - first[axis];
    }
    place_on(input->info, first, result);
    return frameworks::rearrange(graph, input, {first}, std::move(result));
}

}  // namespace volfilter
