// What the values of a volume mean.
#include <algorithm>
#include <cmath>
#include <set>

#include "c/handles.hpp"

namespace volfilter::c {
namespace {

const VolumeInfo& info_in(const volfilter_volume* volume) {
    return given(volume, "volume")->volume.info();
}

/// Changes a copy, so that a failure leaves the volume as it was.
template <class Change>
volfilter_status described_anew(volfilter_volume* volume, Change change) {
    return guarded([&] {
        VolumeInfo info = info_in(volume);
        change(info);
        volume->volume = volume->volume.with_info(std::move(info));
    });
}

std::string Meaning::*text_field(std::string_view field) {
    if (field == "unit") return &Meaning::unit;
    if (field == "frame-of-reference") return &Meaning::frame_of_reference;
    throw ArgumentError(fmt::format("'{}' is none of content|unit|frame-of-reference", field));
}

void require_channel(const VolumeInfo& info, std::int64_t channel) {
    if (channel < 0 || channel >= info.channels)
        throw ArgumentError(fmt::format("there is no channel {} among {}", channel, info.channels));
}

/// In a list that has an entry for each channel, or is empty if none has one.
template <class T>
void set_entry(std::vector<T>& list, std::int64_t channels, std::int64_t channel, T entry) {
    list.resize(channels);
    list[channel] = std::move(entry);
    if (std::ranges::count(list, T{}) == channels) list.clear();
}

Meaning::Gradient gradient_from(const double* row) {
    const double length = std::hypot(row[0], row[1], row[2]);
    if (!std::isfinite(length) || !std::isfinite(row[3]) || row[3] < 0)
        throw ArgumentError("a gradient is a finite direction, and then a b-value that is not negative");
    const double divisor = length > 0 ? length : 1;
    return {row[3], {row[0] / divisor, row[1] / divisor, row[2] / divisor}};
}

}  // namespace
}  // namespace volfilter::c

using namespace volfilter;

const char* volfilter_volume_text(const volfilter_volume* volume, const char* field) {
    return c::or_nothing([&] {
        const VolumeInfo& info = c::info_in(volume);
        const std::string_view name = c::given(field, "field");
        // The name of a content is a literal.
        return name == "content" ? to_string(info.content).data()
                                 : (info.meaning.*c::text_field(name)).c_str();
    });
}

volfilter_status volfilter_volume_set_text(volfilter_volume* volume, const char* field, const char* text) {
    return c::described_anew(volume, [&](VolumeInfo& info) {
        const std::string_view name = c::given(field, "field");
        if (name == "content") {
            info = info.treated_as(parse_content(c::given(text, "text")));
        } else {
            info.meaning.*c::text_field(name) = c::given(text, "text");
        }
    });
}

size_t volfilter_volume_labels(const volfilter_volume* volume, int64_t* labels, size_t room) {
    return c::or_nothing([&] {
        const Meaning& meaning = c::info_in(volume).meaning;
        std::set<std::int64_t> all;
        for (const auto& named : meaning.label_names) all.insert(named.first);
        for (const auto& coloured : meaning.label_colours) all.insert(coloured.first);
        if (labels != nullptr) std::copy_n(all.begin(), std::min(room, all.size()), labels);
        return all.size();
    });
}

const char* volfilter_volume_label_name(const volfilter_volume* volume, int64_t label) {
    return c::or_nothing([&] {
        const auto& names = c::info_in(volume).meaning.label_names;
        return names.contains(label) ? names.at(label).c_str() : "";
    });
}

const char* volfilter_volume_channel_name(const volfilter_volume* volume, int64_t channel) {
    return c::or_nothing([&] {
        const VolumeInfo& info = c::info_in(volume);
        c::require_channel(info, channel);
        return info.meaning.channel_names.empty() ? "" : info.meaning.channel_names.at(channel).c_str();
    });
}

const uint8_t* volfilter_volume_label_colour(const volfilter_volume* volume, int64_t label) {
    return c::or_nothing([&] { return c::info_in(volume).meaning.label_colours.at(label).data(); });
}

const uint8_t* volfilter_volume_channel_colour(const volfilter_volume* volume, int64_t channel) {
    return c::or_nothing(
        [&] { return c::info_in(volume).meaning.channel_colours.at(channel).value().data(); });
}

volfilter_status volfilter_volume_set_label(volfilter_volume* volume, int64_t label, const char* name,
                                            const uint8_t colour[3]) {
    return c::described_anew(volume, [&](VolumeInfo& info) {
        if (info.content != Content::labels)
            throw ArgumentError(
                fmt::format("the content is {}; set it to labels first", to_string(info.content)),
                {.remedy = "content"});
        info.meaning.label_names.erase(label);
        info.meaning.label_colours.erase(label);
        if (name != nullptr) info.meaning.label_names[label] = name;
        if (colour != nullptr) info.meaning.label_colours[label] = {colour[0], colour[1], colour[2]};
    });
}

volfilter_status volfilter_volume_set_channel(volfilter_volume* volume, int64_t channel, const char* name,
                                              const uint8_t colour[3]) {
    return c::described_anew(volume, [&](VolumeInfo& info) {
        c::require_channel(info, channel);
        std::optional<Meaning::Colour> own;
        if (colour != nullptr) own = {colour[0], colour[1], colour[2]};
        c::set_entry(info.meaning.channel_names, info.channels, channel,
                     std::string(name != nullptr ? name : ""));
        c::set_entry(info.meaning.channel_colours, info.channels, channel, own);
    });
}

size_t volfilter_volume_gradients(const volfilter_volume* volume, double* rows, size_t room) {
    if (volume == nullptr) return 0;
    const std::vector<Meaning::Gradient>& table = volume->volume.info().meaning.gradients;
    for (std::size_t i = 0; rows != nullptr && i < std::min(room, table.size()); ++i) {
        const auto& [b_value, direction] = table[i];
        std::ranges::copy(std::array{direction.x, direction.y, direction.z, b_value}, rows + 4 * i);
    }
    return table.size();
}

volfilter_status volfilter_volume_set_gradients(volfilter_volume* volume, const double* rows, size_t count) {
    return c::described_anew(volume, [&](VolumeInfo& info) {
        if (count != 0 && count != static_cast<std::size_t>(info.times))
            throw ArgumentError(fmt::format("{} gradients do not suit {} time point(s)", count, info.times));
        info.meaning.gradients.clear();
        for (std::size_t i = 0; i < count; ++i)
            info.meaning.gradients.push_back(c::gradient_from(c::given(rows, "rows") + 4 * i));
    });
}
