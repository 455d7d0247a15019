#include "io/common/meaning_key.hpp"
#include "io/png/png.hpp"

namespace volfilter::io {

PngValues png_values_for(const VolumeInfo& info) {
    if (info.type == PixelType::uint8) return PngValues::bytes;
    if (info.content == Content::mask) return PngValues::black_or_white;
    const bool is_deep_colour = info.content == Content::colour && info.type == PixelType::uint16;
    return info.content == Content::labels || is_deep_colour ? PngValues::words : PngValues::windowed;
}

std::string png_key_for(const VolumeInfo& info, const Extent& picture) {
    VolumeInfo stored = info;
    const PngValues values = png_values_for(info);
    stored.extent = picture;
    stored.type = values == PngValues::words ? PixelType::uint16 : PixelType::uint8;
    // A picture has no place in the world, and a window leaves no quantity.
    Meaning& meaning = stored.meaning;
    meaning.gradients.clear();
    meaning.frame_of_reference.clear();
    if (values == PngValues::windowed) meaning.unit.clear();
    const bool is_seen_as_colour =
        info.content == Content::colour || (values == PngValues::windowed && info.channels > 1);
    if (is_seen_as_colour) stored.content = Content::intensity;
    meaning.content_is_stated = !is_seen_as_colour && (meaning.content_is_stated || info.channels > 1);
    return meaning_key(stored, 1 << 20);  // readers limit the size of a text
}

void read_png_meaning(std::string_view key, VolumeInfo& info) {
    if (info.channels >= 3) info.content = Content::colour;
    apply_meaning_key(key, info);
}

}  // namespace volfilter::io
