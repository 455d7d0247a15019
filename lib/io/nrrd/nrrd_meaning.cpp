#include "io/nrrd/nrrd_meaning.hpp"

#include <algorithm>

#include "core/history.hpp"
#include "core/text.hpp"
#include "io/common/directed_channels.hpp"
#include "io/common/meaning_key.hpp"
#include "io/common/messages.hpp"
#include "io/nrrd/diffusion.hpp"
#include "io/nrrd/nrrd.hpp"
#include "io/nrrd/nrrd_read.hpp"
#include "io/nrrd/segments.hpp"

namespace volfilter::io::flat::nrrd {
namespace {

bool is_colour_kind(std::string_view kind, std::int64_t channels) {
    const std::string name = text::lower(kind);
    return channels == 3 ? name == "rgb-color" || name == "3-color"
                         : channels == 4 && (name == "rgba-color" || name == "4-color");
}

/// The input's kind of channels, if there still are as many.
std::string_view inherited_kind(const VolumeInfo& info) {
    const std::vector<std::string_view> kept = text::words(metadata_value(info, "nrrd.channel kind"));
    return kept.size() == 2 && text::to_integer(kept[0]) == info.channels ? kept[1] : "";
}

std::string channel_kind(const VolumeInfo& info) {
    if (info.content == Content::colour) return info.channels == 3 ? "RGB-color" : "RGBA-color";
    const std::string_view kind = inherited_kind(info);
    const bool holds = info.content == Content::intensity && !History::of(info).quantity_changed &&
                       !kind.empty() && kind != "list" && kind != "domain" &&
                       !is_colour_kind(kind, info.channels);
    const bool is_astray =
        axes_of_channel_kind(info) != 0 && contents_have_turned(info) && !measurement_frame(info);
    return holds && !is_astray ? one_line(kind) : "vector";
}

/// The input's space, since channels that we know nothing of may be relative to it.
std::string space_for(const VolumeInfo& info) {
    const std::string_view space = metadata_value(info, "nrrd.space");
    const bool is_kept =
        (space == "right-anterior-superior" && info.content != Content::vectors) ||
        (space == "left-anterior-superior" && info.content == Content::intensity && info.channels > 1);
    return std::string(is_kept && info.geometry.spacing_known ? space : "left-posterior-superior");
}

}  // namespace

void read_meaning(const Fields& fields, const ReadOptions& options, VolumeInfo& info) {
    if (is_colour_kind(inherited_kind(info), info.channels)) info.content = Content::colour;
    if (fields.has("sample units")) {
        const std::string& unit = fields.text("sample units");
        const bool is_quoted = unit.size() > 1 && unit.starts_with('"') && unit.ends_with('"');
        info.meaning.unit = is_quoted ? unit.substr(1, unit.size() - 2) : unit;
    }
    const std::string space = space_name(fields);
    info.metadata["nrrd.space"] = space;
    const std::optional<Affine> frame = read_measurement_frame(fields);
    const Affine to_ras = flip_space(frame.value_or(Geometry{}.affine), space);
    const bool is_diffusion = read_gradients(to_ras, fields.file(), options, info);
    if (frame && !is_diffusion) info.metadata[measurement_frame_key] = affine_text(to_ras);
    if (!is_diffusion && (frame || axes_of_channel_kind(info) != 0))
        info.metadata[nrrd_affine_key] = affine_text(info.geometry.affine);
    const bool has_segments = take_segments(fields.file(), info);
    const std::string sample_units = info.meaning.unit;
    if (const auto own = info.metadata.extract(fmt::format("{}{}", key_prefix, meaning_key_name)))
        apply_meaning_key(own.mapped(), info);
    // Another program may have set the field since.
    if (!sample_units.empty() && !info.meaning.unit.empty()) info.meaning.unit = sample_units;
    if (has_segments && info.content == Content::labels) name_by_segments(options.time, info);
}

Description describe_meaning(const VolumeInfo& info, Keys keys) {
    Description description{space_for(info), channel_kind(info)};
    VolumeInfo rest = info;
    if (info.content == Content::colour) {
        rest.content = Content::intensity;
        rest.meaning.content_is_stated = false;
    }
    const std::string& unit = info.meaning.unit;
    if (!unit.empty() && unit == text::trim(printable(unit)) && unit.find_first_of("\"=") == none)
        description.fields += fmt::format("sample units: {}\n", unit);  // the key repeats it, as its guard

    std::optional<Affine> frame = measurement_frame(info);
    if (std::ssize(info.meaning.gradients) == info.times) {
        const Affine to_space = flip_space(Geometry{}.affine, description.space);
        if (write_gradients(info.meaning.gradients, to_space, keys)) rest.meaning.gradients.clear();
        frame = to_space;
    }
    if (frame && info.geometry.spacing_known) {
        const Affine axes = flip_space(*frame, description.space);
        description.fields += fmt::format("measurement frame: ({}) ({}) ({})\n", column_text(axes, 0, ","),
                                          column_text(axes, 1, ","), column_text(axes, 2, ","));
    }

    const bool unknown_holds = unknown_metadata_holds(info);
    for (const auto& [name, value] : keys_after(key_prefix, info)) {
        if (key_holds(name, unknown_holds) && name != meaning_key_name) keys.try_emplace(name, value);
    }
    if (std::string own = meaning_key(rest); !own.empty())
        keys[std::string(meaning_key_name)] = std::move(own);
    description.keys = std::move(keys);
    return description;
}

}  // namespace volfilter::io::flat::nrrd
