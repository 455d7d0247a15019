#include "io/dicom/carried.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/history.hpp"
#include "core/text.hpp"
#include "io/dicom/dataset/encode.hpp"

namespace volfilter::io::dicom {
namespace {

/// Without what is private or unknown, and in ASCII, so that it suits any character set.
std::vector<Attributes> plain_items(std::span<const Attributes> items) {
    std::vector<Attributes> plain(items.begin(), items.end());
    for (Attributes& item : plain) {
        std::erase_if(item.elements, [](const auto& entry) {
            const auto& [code, element] = entry;
            return (code >> 16 & 1) != 0 || (code & 0xFFFF) == 0 || element.vr.empty() ||
                   element.vr == "UN" || element.bytes.size() > 1024;
        });
        for (auto& [code, element] : item.elements) {
            element.items = plain_items(element.items);
            if (element.vr == "LO" || element.vr == "SH" || element.vr == "ST" || element.vr == "LT")
                std::ranges::replace_if(
                    element.bytes, [](unsigned char c) { return c >= 0x80 || c == 0x1B; }, '?');
        }
    }
    return plain;
}

std::string words_of(const Point& point) {
    return fmt::format("{} {} {}", point.x, point.y, point.z);
}

/// The words of one line of metadata. What is missing or damaged is empty or 0.
struct Words {
    std::vector<std::string_view> all;

    std::string text(std::size_t at) const { return at < all.size() ? std::string(all[at]) : ""; }
    double number(std::size_t at) const {
        const double value = text::to_number(text(at)).value_or(0);
        return std::isfinite(value) ? value : 0;
    }
    std::int64_t integer(std::size_t at) const { return text::to_integer(text(at)).value_or(0); }
    Point point(std::size_t at) const { return {number(at), number(at + 1), number(at + 2)}; }
};

std::vector<Words> lines_of(const VolumeInfo& info, const std::string& key) {
    std::vector<Words> lines;
    if (const auto found = info.metadata.find(key); found != info.metadata.end()) {
        for (const std::string_view line : text::split(text::trim(found->second), '\n'))
            lines.push_back({text::words(line)});
    }
    return lines;
}

}  // namespace

bool is_uid(std::string_view text) {
    return !text.empty() && text.size() <= 64 &&
           text.find_first_not_of("0123456789.") == std::string_view::npos;
}

void carry(const Attributes& image, VolumeInfo& info) {
    for (const auto& [keyword, tag, scope, is_required] : carried) {
        const std::string value =
            tag.vr == "SQ" ? encode_items(plain_items(image.items(tag))) : std::string(image.text(tag));
        if (!value.empty()) info.metadata[fmt::format("dicom.{}", keyword)] = value;
    }
    if (image.text(tag::photometric_interpretation) == "MONOCHROME1")
        info.metadata["dicom.PhotometricInterpretation"] = "MONOCHROME1";
}

std::string carried_value(const VolumeInfo& info, std::string_view keyword) {
    const auto found = info.metadata.find(fmt::format("dicom.{}", keyword));
    return found == info.metadata.end() || found->second.size() > 65534 ? "" : found->second;
}

void SourceImages::store(VolumeInfo& info) const {
    if (!is_uid(storage_class) || !is_uid(series)) return;
    std::string lines = fmt::format("{} {} {} {} {} {} {} {} {}\n", storage_class, series,
                                    words_of(plane.along_row), words_of(plane.along_column), plane.width,
                                    plane.height, columns, rows, frame_of_reference);
    for (const Image& image : images) {
        if (!is_uid(image.uid)) return;
        lines +=
            fmt::format("{} {} {} {:d}\n", image.uid, image.frame, words_of(image.position), image.is_whole);
    }
    info.metadata["dicom.images"] = std::move(lines);
}

std::optional<SourceImages> SourceImages::of(const VolumeInfo& info) {
    const std::vector<Words> lines = lines_of(info, "dicom.images");
    if (lines.size() < 2) return std::nullopt;
    const Words& head = lines.front();
    SourceImages source{head.text(0),
                        head.text(1),
                        head.text(12),
                        {head.point(2), head.point(5), head.number(8), head.number(9)},
                        head.integer(10),
                        head.integer(11),
                        {}};
    if (!is_uid(source.storage_class) || !is_uid(source.series)) return std::nullopt;
    for (const Words& line : std::span(lines).subspan(1)) {
        if (!is_uid(line.text(0))) return std::nullopt;
        source.images.push_back({line.text(0), line.integer(1), line.point(2), line.integer(5) != 0});
    }
    return source;
}

void store_pet_frames(const std::vector<PetFrame>& frames, VolumeInfo& info) {
    for (const auto& [reference_time, duration, decay_factor] : frames)
        info.metadata["dicom.frames"] += fmt::format("{} {} {}\n", reference_time, duration, decay_factor);
}

std::vector<PetFrame> pet_frames_of(const VolumeInfo& info) {
    std::vector<PetFrame> frames(info.times);
    const std::vector<Words> lines = lines_of(info, "dicom.frames");
    if (lines.size() != frames.size() || History::of(info).frames_changed) return frames;
    std::ranges::transform(lines, frames.begin(), [](const Words& line) {
        return PetFrame{line.number(0), line.number(1), line.number(2)};
    });
    return frames;
}

}  // namespace volfilter::io::dicom
