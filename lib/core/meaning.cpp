#include <fmt/core.h>

#include <algorithm>

#include "core/history.hpp"
#include "core/text.hpp"
#include "volfilter/error.hpp"
#include "volfilter/volume.hpp"

namespace volfilter {
namespace {

constexpr std::array<std::string_view, 5> content_names{"intensity", "mask", "labels", "vectors", "colour"};

/// Of a list that has an entry for each time point or channel, or none at all.
template <class T>
void keep_entry(std::vector<T>& list, std::int64_t place) {
    list = place < std::ssize(list) ? std::vector<T>{list[place]} : std::vector<T>();
}

void note_new_frames(VolumeInfo& info) {
    History history = History::of(info);
    history.frames_changed = true;
    history.store(info);
}

}  // namespace

std::string_view to_string(Content content) {
    return content_names.at(static_cast<std::size_t>(content));
}

Content parse_content(std::string_view text) {
    const std::string typed = text::lower(text::trim(text));
    const auto* const found = std::ranges::find(content_names, typed == "color" ? "colour" : typed);
    if (found != content_names.end()) return static_cast<Content>(found - content_names.begin());
    throw ArgumentError(fmt::format("'{}' is none of intensity|mask|labels|vectors|colour{}", text,
                                    text::suggestion(text, {content_names.begin(), content_names.end()})));
}

VolumeInfo VolumeInfo::treated_as(Content kind) const {
    if (kind == Content::vectors && channels != 3 && (channels != 2 || extent.z != 1)) {
        throw ArgumentError(
            fmt::format("vectors have 3 channels, or 2 in an image, and this volume has {}", channels));
    }
    if (kind == Content::colour && channels != 3 && channels != 4)
        throw ArgumentError(fmt::format("colour has 3 or 4 channels, and this volume has {}", channels));
    VolumeInfo info = *this;
    info.content = kind;
    info.meaning.content_is_stated = true;
    if (kind != Content::labels) {
        info.meaning.label_names.clear();
        info.meaning.label_colours.clear();
    }
    if (kind == Content::labels || kind == Content::mask) {
        info.meaning.unit.clear();
        info.meaning.gradients.clear();
    }
    return info;
}

VolumeInfo VolumeInfo::of_channel(std::int64_t channel) const {
    VolumeInfo info = *this;
    if (std::exchange(info.channels, 1) == 1) return info;
    keep_entry(info.meaning.channel_names, channel);
    keep_entry(info.meaning.channel_colours, channel);
    if (content == Content::vectors || content == Content::colour) {
        info.content = Content::intensity;
        info.meaning.content_is_stated = true;
    }
    note_new_frames(info);
    return info;
}

VolumeInfo VolumeInfo::of_time(std::int64_t time) const {
    VolumeInfo info = *this;
    if (std::exchange(info.times, 1) == 1) return info;
    keep_entry(info.meaning.gradients, time);
    keep_entry(info.meaning.frame_times, time);
    note_new_frames(info);
    return info;
}

}  // namespace volfilter
