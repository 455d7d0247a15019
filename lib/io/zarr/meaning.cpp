#include "io/zarr/meaning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "io/common/meaning_key.hpp"
#include "io/zarr/labels.hpp"

namespace volfilter::io {
using nlohmann::json;
namespace {

/// Every channel must have a colour. One that we had to make up is repeated under this name.
constexpr const char* made_up_colour = "volfilter-default-color";

/// Null if there is none. These attributes are for display, so a wrong one is no reason to refuse the voxels.
const json& member(const json& owner, const char* name) {
    static const json missing;
    return owner.contains(name) ? owner[name] : missing;
}

std::string text_in(const json& owner, const char* name) {
    return member(owner, name).is_string() ? owner[name].get<std::string>() : "";
}

std::optional<Meaning::Colour> from_hex(std::string digits) {
    if (digits.starts_with('#')) digits.erase(0, 1);
    std::uint32_t rgb = 0;
    if (digits.size() != 6 ||
        std::from_chars(digits.data(), digits.data() + 6, rgb, 16).ptr != digits.data() + 6)
        return {};
    return {{static_cast<std::uint8_t>(rgb >> 16), static_cast<std::uint8_t>(rgb >> 8),
             static_cast<std::uint8_t>(rgb)}};
}

void read_channels(const json& channels, VolumeInfo& info) {
    if (!channels.is_array() || std::ssize(channels) != info.channels) return;
    Meaning& meaning = info.meaning;
    for (const json& channel : channels) {
        const std::string colour = text_in(channel, "color");
        meaning.channel_names.push_back(text_in(channel, "label"));
        meaning.channel_colours.push_back(colour == text_in(channel, made_up_colour) ? std::nullopt
                                                                                     : from_hex(colour));
    }
    if (std::ranges::count(meaning.channel_colours, std::optional<Meaning::Colour>()) == info.channels)
        meaning.channel_colours.clear();
}

void read_labels(const json& table, Meaning& meaning) {
    for (const json& entry : member(table, "colors")) {
        const json& rgba = member(entry, "rgba");
        const auto is_level = [](const json& level) {
            return level.is_number_integer() && level >= 0 && level <= 255;
        };
        if (member(entry, "label-value").is_number_integer() && rgba.is_array() && rgba.size() >= 3 &&
            std::all_of(rgba.begin(), rgba.end(), is_level)) {
            meaning.label_colours[entry["label-value"]] = {rgba[0], rgba[1], rgba[2]};
        }
    }
    for (const json& entry : member(table, "properties")) {
        // The specification leaves the name of a name open.
        for (const char* key : {"name", "label-name", "class"}) {
            if (member(entry, "label-value").is_number_integer() && !text_in(entry, key).empty())
                meaning.label_names.try_emplace(entry["label-value"], text_in(entry, key));
        }
    }
}

json window_for(const VolumeInfo& info, ValueRange range) {
    if (info.content == Content::colour && info.type == PixelType::uint8) range = {0, 255};
    if (range.lowest > range.highest) range = {0, 0};
    if (range.lowest == range.highest) range.highest += 1;
    const ValueRange limits =
        size_of(info.type) > 2 ? range : ValueRange{lowest_value(info.type), highest_value(info.type)};
    return {{"min", limits.lowest}, {"max", limits.highest}, {"start", range.lowest}, {"end", range.highest}};
}

/// Takes what it writes out of `rest`.
json write_channels(VolumeInfo& rest, const std::vector<ValueRange>& ranges) {
    constexpr std::array<const char*, 7> usual{"FF0000", "00FF00", "0000FF", "FFFFFF",
                                               "00FFFF", "FF00FF", "FFFF00"};
    const auto names = std::exchange(rest.meaning.channel_names, {});
    const auto colours = std::exchange(rest.meaning.channel_colours, {});
    json channels;
    for (std::size_t i = 0; std::cmp_less(i, rest.channels); ++i) {
        json channel{{"active", rest.content != Content::colour || i < 3},
                     {"window", window_for(rest, i < ranges.size() ? ranges[i] : ValueRange{})}};
        if (i < names.size() && !names[i].empty()) channel["label"] = as_utf8(names[i]);
        if (const std::optional<Meaning::Colour> colour = i < colours.size() ? colours[i] : std::nullopt) {
            channel["color"] = fmt::format("{:02X}{:02X}{:02X}", (*colour)[0], (*colour)[1], (*colour)[2]);
        } else {
            channel[made_up_colour] = rest.channels == 1 ? "FFFFFF" : usual[i % usual.size()];
            channel["color"] = channel[made_up_colour];
        }
        channels.push_back(std::move(channel));
    }
    return {{"channels", std::move(channels)}, {"rdefs", {{"model", "color"}}}};
}

/// Likewise. Validators want the same labels in both lists, so a name with no colour is left where others
/// have one.
json write_labels(Meaning& rest) {
    json table = json::object();
    const auto colours = std::exchange(rest.label_colours, {});
    const bool has_names = !rest.label_names.empty();
    std::set<std::int64_t> listed;
    for (const auto& [label, colour] : colours) {
        table["colors"].push_back(
            {{"label-value", label}, {"rgba", {colour[0], colour[1], colour[2], label == 0 ? 0 : 255}}});
        if (has_names) listed.insert(label);
    }
    for (const auto& entry : rest.label_names) {
        if (colours.empty()) listed.insert(entry.first);
    }
    for (const std::int64_t label : listed) {
        table["properties"].push_back({{"label-value", label}});
        if (const auto name = rest.label_names.extract(label))
            table["properties"].back()["name"] = as_utf8(name.mapped());
    }
    return table;
}

}  // namespace

void ValueRange::add(const ValueRange& other) {
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
}

ValueRange ValueRange::of(const ConstVoxelSpan& voxels) {
    return visit_type(voxels.type, [&]<class T>(T) {
        T least = std::numeric_limits<T>::max();
        T most = std::numeric_limits<T>::lowest();
        for (std::int64_t number = 0; number < voxels.extent.y * voxels.extent.z; ++number) {
            const auto* const row =
                reinterpret_cast<const T*>(voxels.row(number % voxels.extent.y, number / voxels.extent.y));
            for (const T value : std::span(row, voxels.extent.x)) {
                if (std::is_floating_point_v<T> && !std::isfinite(value)) continue;
                least = std::min(least, value);
                most = std::max(most, value);
            }
        }
        // Adding zero turns -0 into 0, or the order of the chunks would show.
        return least > most ? ValueRange{}
                            : ValueRange{static_cast<double>(least) + 0.0, static_cast<double>(most) + 0.0};
    });
}

void read_zarr_meaning(const ZarrNode& group, VolumeInfo& finest) {
    const json& ome = group.ome();
    read_channels(member(member(ome, "omero"), "channels"), finest);
    if (ome.contains("image-label") || LabelsPath::of(group.folder)) {
        finest.content = Content::labels;
        read_labels(member(ome, "image-label"), finest.meaning);
    }
    if (group.attributes.contains(zarr_key_name))
        apply_meaning_key(group.attributes[zarr_key_name].dump(), finest);
}

bool has_omero_channels(const VolumeInfo& info) {
    return info.content == Content::colour || !info.meaning.channel_names.empty() ||
           !info.meaning.channel_colours.empty();
}

json write_zarr_meaning(const VolumeInfo& info, const std::vector<ValueRange>& ranges, bool is_listed,
                        json& ome) {
    VolumeInfo rest = info;
    if (has_omero_channels(info)) ome["omero"] = write_channels(rest, ranges);
    // OME's labels are integers.
    if (is_listed || (info.content == Content::labels && is_integer(info.type))) {
        ome["image-label"] = write_labels(rest.meaning);
        if (is_listed) ome["image-label"]["source"] = {{"image", "../../"}};
        if (info.content == Content::labels && rest.meaning.label_names.empty()) {
            rest.content = Content::intensity;
            rest.meaning.content_is_stated = false;
        }
    }
    const std::string key = meaning_key(rest);
    return key.empty() ? json() : json::parse(key);
}

}  // namespace volfilter::io
