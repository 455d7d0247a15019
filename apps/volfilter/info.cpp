#include "info.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/messages.hpp"

namespace volfilter::command {
namespace {

using Json = nlohmann::ordered_json;
using Facts = std::vector<std::pair<std::string, std::string>>;

/// What the format has to say besides, other than its name.
Facts facts_of(const VolumeInfo& info) {
    Facts facts;
    if (!info.meaning.channel_names.empty())
        facts.emplace_back("channel names", fmt::format("{}", fmt::join(info.meaning.channel_names, ", ")));
    std::string keys;
    for (const auto& [key, value] : info.metadata) {
        if (key.starts_with("info.") && key != "info.format") facts.emplace_back(key.substr(5), value);
        for (const std::string_view prefix : {"nrrd.key.", "meta.key."}) {
            if (key.starts_with(prefix)) keys += (keys.empty() ? "" : ", ") + key.substr(prefix.size());
        }
    }
    if (!keys.empty()) facts.emplace_back("keys", keys);
    return facts;
}

std::string format_of(const VolumeInfo& info) {
    const auto found = info.metadata.find("info.format");
    return found == info.metadata.end() ? "unknown" : found->second;
}

/// A value of several lines is indented, so that none of them can pass for another fact.
void print_row(std::string_view name, std::string_view value) {
    for (const std::string_view line : text::split(text::trim(value), '\n')) {
        fmt::print("{:<12} {}\n", io::printable(name), io::printable(line, 400));
        name = {};
    }
}

/// The first few of a list that may be long.
std::string abridged(std::vector<std::string> entries) {
    constexpr std::size_t most = 6;
    const std::size_t count = entries.size();
    entries.resize(std::min(count, most));
    return fmt::format("{}{}", fmt::join(entries, ", "),
                       count > most ? fmt::format(", and {} more", count - most) : "");
}

void print_meaning(const VolumeInfo& info) {
    const Meaning& meaning = info.meaning;
    if (info.content != Content::intensity) print_row("content", to_string(info.content));
    if (!meaning.unit.empty()) print_row("unit", meaning.unit);
    std::vector<std::string> names;
    for (const auto& [label, name] : meaning.label_names) names.push_back(fmt::format("{} {}", label, name));
    if (!names.empty()) print_row("label names", abridged(names));
    std::map<double, int> shells;
    for (const Meaning::Gradient& gradient : meaning.gradients) ++shells[std::round(gradient.b_value)];
    std::vector<std::string> counts;
    counts.reserve(shells.size());
    for (const auto& [b_value, count] : shells) counts.push_back(fmt::format("{} at b={:g}", count, b_value));
    if (!counts.empty()) print_row("gradients", abridged(counts));
    std::vector<std::string> times;
    for (const double seconds : meaning.frame_times) times.push_back(fmt::format("{:g} s", seconds));
    if (!times.empty()) print_row("frame times", abridged(times));
    if (!meaning.frame_of_reference.empty()) print_row("frame of reference", meaning.frame_of_reference);
}

void add_meaning(const VolumeInfo& info, nlohmann::ordered_json& json) {
    using Json = nlohmann::ordered_json;
    const Meaning& meaning = info.meaning;
    const auto text_or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
    // An ordered object would search all its keys for each new one.
    const auto by_label = [](const auto& table) {
        Json::object_t object;
        for (const auto& [label, value] : table) object.emplace_back(std::to_string(label), value);
        return object;
    };
    json["content"] = to_string(info.content);
    json["unit"] = text_or_null(meaning.unit);
    json["label_names"] = by_label(meaning.label_names);
    json["label_colours"] = by_label(meaning.label_colours);
    json["channel_names"] = meaning.channel_names;
    json["channel_colours"] = Json::array();
    for (const auto& colour : meaning.channel_colours)
        json["channel_colours"].push_back(colour ? Json(*colour) : Json());
    json["gradients"] = Json::array();
    for (const auto& [b_value, to] : meaning.gradients)
        json["gradients"].push_back(
            {{"b_value", b_value}, {"direction", {to.x + 0.0, to.y + 0.0, to.z + 0.0}}});
    json["frame_times"] = meaning.frame_times;
    json["frame_of_reference"] = text_or_null(meaning.frame_of_reference);
}

/// In the largest unit that keeps the numbers readable, spelled as --spacing takes it.
std::string spacing_text(const Vec3<double>& spacing) {
    const double largest = std::max({spacing.x, spacing.y, spacing.z});
    const auto [per_mm, unit] = largest >= 0.1    ? std::pair(1.0, "mm")
                                : largest >= 1e-4 ? std::pair(1e3, "um")
                                                  : std::pair(1e6, "nm");
    return fmt::format("{:g}x{:g}x{:g}{}", spacing.x * per_mm, spacing.y * per_mm, spacing.z * per_mm, unit);
}

void print_text(const VolumeInfo& info) {
    print_row("format", format_of(info));
    print_row("size", fmt::format("{} ({})", to_string(info.extent), text::format_bytes(info.bytes())));
    print_row("type", to_string(info.type));
    if (!info.scaling.is_identity()) {
        print_row("scaling",
                  fmt::format("slope {:g}, intercept {:g}", info.scaling.slope, info.scaling.intercept));
    }
    print_meaning(info);
    if (info.times > 1) {
        const std::string step = info.time_step > 0 ? fmt::format(", {:g} s apart", info.time_step) : "";
        print_row("time points", fmt::format("{}{}", info.times, step));
    }
    if (info.channels > 1) print_row("channels", std::to_string(info.channels));

    if (info.geometry.spacing_known) {
        const Affine& affine = info.geometry.affine;
        print_row("spacing", spacing_text(info.geometry.spacing()));
        print_row("orientation",
                  info.geometry.orientation() + (has_anatomy(info) ? "" : " (assumed: the file gives none)"));
        // Adding zero turns -0 into 0.
        print_row("origin", fmt::format("{:g}, {:g}, {:g} (RAS, mm)", affine[0][3] + 0.0, affine[1][3] + 0.0,
                                        affine[2][3] + 0.0));
        const char* name = "affine";
        for (const auto& row : affine) {
            fmt::print("{:<12} {:<12g} {:<12g} {:<12g} {:g}\n", name, row[0] + 0.0, row[1] + 0.0,
                       row[2] + 0.0, row[3] + 0.0);
            name = "";
        }
    } else {
        print_row("spacing", "not known; give one with --spacing");
    }
    for (const auto& [name, value] : facts_of(info)) print_row(name, value);
}

Json json_of(const VolumeInfo& info) {
    const Vec3<double> spacing = info.geometry.spacing();
    Json json;
    json["format"] = format_of(info);
    json["size"] = std::array{info.extent.x, info.extent.y, info.extent.z};
    json["type"] = to_string(info.type);
    json["times"] = info.times;
    json["time_step"] = info.time_step > 0 ? Json(info.time_step) : Json();
    json["channels"] = info.channels;
    json["spacing"] =
        info.geometry.spacing_known ? Json(std::array{spacing.x, spacing.y, spacing.z}) : Json();
    json["orientation"] = info.geometry.orientation();
    json["origin"] =
        std::array{info.geometry.affine[0][3], info.geometry.affine[1][3], info.geometry.affine[2][3]};
    json["affine"] = info.geometry.affine;
    json["scaling"]["slope"] = info.scaling.slope;
    json["scaling"]["intercept"] = info.scaling.intercept;
    add_meaning(info, json);
    json["details"] = Json::object();
    for (const auto& [name, value] : facts_of(info)) json["details"][name] = value;
    return json;
}

Json json_of(const SeriesSummary& series) {
    return {{"place", series.place},
            {"number", series.number ? Json(*series.number) : Json()},
            {"description", series.description},
            {"modality", series.modality},
            {"kind", series.kind},
            {"uid", series.uid},
            {"images", series.images},
            {"size", {series.columns, series.rows}}};
}

}  // namespace

void print_info(const std::string& path, const ReadOptions& options, bool as_json) {
    if (!as_json) return print_text(open(path, options)->info());
    Json json;
    std::vector<SeriesSummary> list;
    try {
        json = json_of(open(path, options)->info());
        if (json["format"] == "DICOM") list = list_series(path);
    } catch (const FileError& error) {
        // A study is no one volume, and its list is what a script needs to pick one.
        if (error.facts().remedy == "series") list = list_series(path);
        if (list.empty()) throw;
        json["format"] = "DICOM";
    }
    for (const SeriesSummary& series : list) json["series"].push_back(json_of(series));
    fmt::print("{}\n", json.dump(2, ' ', true, Json::error_handler_t::replace));
}

}  // namespace volfilter::command
