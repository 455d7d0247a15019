#include "io/common/meaning_key.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/affine.hpp"
#include "core/text.hpp"
#include "io/common/reuse.hpp"
#include "volfilter/error.hpp"

namespace volfilter::io {
namespace {

/// The objects within are sorted maps, since a table of labels can be long.
using KeyJson = nlohmann::json;

/// Raised only if a field changes its sense. A reader passes over fields that it does not know.
constexpr int key_version = 1;
constexpr std::string_view key_start = R"({"volfilter":)";

KeyJson sizes_for_key(const VolumeInfo& info) {
    return {info.extent.x, info.extent.y, info.extent.z, info.times, info.channels};
}

std::string colour_for_key(const Meaning::Colour& colour) {
    return fmt::format("{:02x}{:02x}{:02x}", colour[0], colour[1], colour[2]);
}

std::optional<Meaning::Colour> colour_in_key(const KeyJson& value) {
    const std::string digits = value.is_string() ? value.get<std::string>() : "";
    std::uint32_t rgb = 0;
    const char* const end = digits.data() + digits.size();
    if (digits.size() != 6 || std::from_chars(digits.data(), end, rgb, 16).ptr != end) return std::nullopt;
    return Meaning::Colour{static_cast<std::uint8_t>(rgb >> 16), static_cast<std::uint8_t>(rgb >> 8),
                           static_cast<std::uint8_t>(rgb)};
}

/// As `affine_text`, with the digits of a float32, since some formats have little room.
std::string affine_for_key(const Affine& affine) {
    std::string text;
    for (const auto& row : affine) {
        for (const double number : row) text += fmt::format(",{:.9g}", number + 0.0);
    }
    return text.substr(1);
}

KeyJson fields_for_key(const VolumeInfo& info) {
    const Meaning& meaning = info.meaning;
    KeyJson key = KeyJson::object();
    if (info.content != Content::intensity || meaning.content_is_stated)
        key["content"] = to_string(info.content);
    if (!meaning.unit.empty()) key["unit"] = as_utf8(meaning.unit);
    for (const auto& [label, name] : meaning.label_names)
        key["label_names"][std::to_string(label)] = as_utf8(name);
    for (const auto& [label, colour] : meaning.label_colours)
        key["label_colours"][std::to_string(label)] = colour_for_key(colour);
    for (const std::string& name : meaning.channel_names) key["channel_names"].push_back(as_utf8(name));
    for (const std::optional<Meaning::Colour>& colour : meaning.channel_colours)
        key["channel_colours"].push_back(colour ? colour_for_key(*colour) : "");
    for (const auto& [b_value, direction] : meaning.gradients)
        key["gradients"].push_back({direction.x, direction.y, direction.z, b_value});
    if (!meaning.frame_times.empty()) key["frame_times"] = meaning.frame_times;
    if (!meaning.frame_of_reference.empty()) key["frame_of_reference"] = as_utf8(meaning.frame_of_reference);
    return key;
}

/// With the guard of the unit and the content.
KeyJson guarded_fields_for_key(const VolumeInfo& info) {
    KeyJson key = fields_for_key(info);
    if (!key.contains("unit") && !key.contains("content")) return key;
    key["type"] = to_string(info.type);
    if (!info.scaling.is_identity()) key["scaling"] = {info.scaling.slope, info.scaling.intercept};
    return key;
}

std::string key_text(KeyJson fields, const VolumeInfo& info) {
    fields["size"] = sizes_for_key(info);
    if (fields.contains("gradients") || fields.contains("frame_of_reference"))
        fields["affine"] = affine_for_key(info.geometry.affine);
    return fmt::format("{}{},{}", key_start, key_version, fields.dump(-1, ' ', true).substr(1));
}

std::string key_within(KeyJson fields, const VolumeInfo& info, std::size_t room) {
    for (const char* next : {"label_colours", "label_names", "gradients", "frame_times", "channel_colours",
                             "channel_names", "frame_of_reference", "unit", "axes", "content"}) {
        if (!fields.contains(next)) continue;
        if (std::string key = key_text(fields, info); key.size() <= room) return key;
        fields.erase(next);
    }
    return {};
}

/// Calls `take` with the field, if it is there. What it throws leaves the other fields standing.
template <class Take>
void take_from_key(const KeyJson& key, const char* name, Take take) {
    try {
        if (const auto found = key.find(name); found != key.end()) take(*found);
    } catch (const KeyJson::exception&) {  // NOLINT(bugprone-empty-catch): a damaged field says nothing
    } catch (const ArgumentError&) {       // NOLINT(bugprone-empty-catch)
    }
}

void take_quantity(const KeyJson& key, VolumeInfo& info) {
    bool is_as_written = !key.contains("type");
    take_from_key(key, "type", [&](const KeyJson& type) {
        const auto [slope, intercept] = key.value("scaling", std::array{1.0, 0.0});
        is_as_written = is_stored_as(info, parse_pixel_type(type.get<std::string>()), {slope, intercept});
    });
    take_from_key(key, "content", [&](const KeyJson& value) {
        const Content content = parse_content(value.get<std::string>());
        if (!mark_holds(content, info, is_as_written)) return;
        info = info.treated_as(content);
        info.meaning.content_is_stated = content == Content::intensity;
    });
    take_from_key(key, "unit", [&](const KeyJson& value) {
        const std::string unit = value.get<std::string>();
        if (is_as_written) info.meaning.unit = unit;
        // The format's own field was copied along with the key.
        if (!is_as_written && info.meaning.unit == unit) info.meaning.unit.clear();
    });
}

void take_names(const KeyJson& key, VolumeInfo& info) {
    Meaning& meaning = info.meaning;
    const auto for_each_label = [&](const char* name, auto take) {
        take_from_key(key, name, [&](const KeyJson& table) {
            if (!table.is_object() || info.content != Content::labels) return;
            for (const auto& [word, value] : table.items()) {
                if (const std::optional<std::int64_t> label = text::to_integer(word)) take(*label, value);
            }
        });
    };
    for_each_label("label_names", [&](std::int64_t label, const KeyJson& value) {
        if (value.is_string()) meaning.label_names[label] = value.get<std::string>();
    });
    for_each_label("label_colours", [&](std::int64_t label, const KeyJson& value) {
        if (const auto colour = colour_in_key(value)) meaning.label_colours[label] = *colour;
    });
    take_from_key(key, "channel_names", [&](const KeyJson& list) {
        if (std::ssize(list) == info.channels) meaning.channel_names = list.get<std::vector<std::string>>();
    });
    take_from_key(key, "channel_colours", [&](const KeyJson& list) {
        if (!list.is_array() || std::ssize(list) != info.channels) return;
        meaning.channel_colours.clear();
        for (const KeyJson& value : list) meaning.channel_colours.push_back(colour_in_key(value));
    });
}

void take_axes(const KeyJson& value, Geometry& geometry) {
    std::optional<Affine> axes = parse_affine(value.get<std::string>());
    if (!axes || !inverse(*axes) || !geometry.spacing_known) return;
    for (int row = 0; row < 3; ++row) (*axes)[row][3] = geometry.affine[row][3];
    geometry = Geometry::from_affine(*axes).with_spacing(geometry.spacing());
}

void take_place(const KeyJson& key, Regridding regridding, VolumeInfo& info) {
    take_from_key(key, "frame_of_reference", [&](const KeyJson& value) {
        if (regridding == Regridding::same_world) info.meaning.frame_of_reference = value.get<std::string>();
    });
    take_from_key(key, "gradients", [&](const KeyJson& list) {
        if (!list.is_array() || std::ssize(list) != info.times) return;
        if (regridding == Regridding::unknown) {
            info.metadata[lost_gradients_key] = "left out, since another program has turned the grid";
            return;
        }
        std::vector<Meaning::Gradient> table;
        for (const KeyJson& row : list) {
            const auto [x, y, z, b_value] = row.get<std::array<double, 4>>();
            const double length = std::hypot(x, y, z);
            if (b_value < 0 || (length != 0 && std::abs(length - 1) > 1e-2)) return;
            table.push_back({b_value, {x, y, z}});
        }
        info.meaning.gradients = std::move(table);
    });
}

}  // namespace

std::string meaning_key(const VolumeInfo& info, std::size_t room) {
    return key_within(guarded_fields_for_key(info), info, room);
}

std::string meaning_key_for_any_type(const VolumeInfo& info, std::size_t room) {
    return key_within(fields_for_key(info), info, room);
}

std::string meaning_key_with_axes(const VolumeInfo& info, std::size_t room) {
    Affine axes = info.geometry.with_spacing({1, 1, 1}).affine;
    for (auto& row : axes) row[3] = 0;
    KeyJson fields = guarded_fields_for_key(info);
    fields["axes"] = affine_for_key(axes);
    return key_within(std::move(fields), info, room);
}

bool is_meaning_key(std::string_view text) {
    return text.starts_with(key_start);
}

void apply_meaning_key(std::string_view key, VolumeInfo& info) {
    const KeyJson fields = KeyJson::parse(key.substr(0, key.find('\0')), nullptr, false);
    if (!fields.contains("volfilter") || fields.at("volfilter") != key_version) return;
    std::array<std::int64_t, 5> size{};
    take_from_key(fields, "size", [&](const KeyJson& list) { list.get_to(size); });
    if (std::ranges::min(size) < 1 || size[3] != info.times || size[4] != info.channels) return;
    const Extent extent{size[0], size[1], size[2]};
    if (fields.contains("axes") && extent != info.extent) return;
    take_from_key(fields, "axes", [&](const KeyJson& value) { take_axes(value, info.geometry); });

    bool fits = std::ranges::is_permutation(std::array{extent.x, extent.y, extent.z},
                                            std::array{info.extent.x, info.extent.y, info.extent.z});
    std::optional<Regridding> regridding;
    take_from_key(fields, "affine", [&](const KeyJson& value) {
        if (const std::optional<Affine> written = parse_affine(value.get<std::string>()))
            regridding = regridding_since(*written, extent, info);
    });
    fits = fits || regridding == Regridding::same_world;
    if (fits) take_quantity(fields, info);
    if (regridding) take_place(fields, *regridding, info);
    if (!fits) return;
    take_names(fields, info);
    take_from_key(fields, "frame_times", [&](const KeyJson& list) {
        if (std::ssize(list) != info.times) return;
        info.meaning.frame_times = list.get<std::vector<double>>();
        info.time_step = 0;
    });
}

}  // namespace volfilter::io
