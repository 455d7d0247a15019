#include "io/tiff/meaning.hpp"

#include <algorithm>

#include "core/affine.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/meaning_key.hpp"
#include "io/common/messages.hpp"

namespace volfilter::io {

TiffMeaning TiffMeaning::of(const VolumeInfo& info, bool is_ome) {
    TiffMeaning tiff;
    // ImageJ takes any other colour as a composite of channels.
    tiff.is_rgb =
        info.content == Content::colour && (is_ome || (info.type == PixelType::uint8 && info.channels == 3));
    if (!tiff.is_rgb) {
        for (const std::string& name : info.meaning.channel_names)
            tiff.channel_names.push_back(printable(as_utf8(name), std::string::npos));
        tiff.channel_colours = info.meaning.channel_colours;
    }
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '\\'; };
    if (std::ranges::all_of(info.meaning.unit, is_plain)) tiff.unit = info.meaning.unit;

    // Programs that edit OME-XML keep our key, which must then not overrule them. ImageJ drops it.
    VolumeInfo rest = info;
    if (tiff.is_rgb) rest.content = Content::intensity;
    if (tiff.is_rgb) rest.meaning.content_is_stated = false;
    if (is_ome && tiff.channel_names == info.meaning.channel_names) rest.meaning.channel_names.clear();
    if (is_ome && !tiff.is_rgb) rest.meaning.channel_colours.clear();
    tiff.key = meaning_key(rest);

    const Geometry& geometry = info.geometry;
    if (geometry.spacing_known &&
        (!is_axis_aligned(geometry) || (is_ome && geometry.to_world({}) != Vec3<double>{})))
        tiff.place = to_string(info.extent) + ':' + affine_text(geometry.affine);
    return tiff;
}

void TiffMeaning::apply_to(VolumeInfo& info) const {
    if (const std::string size = to_string(info.extent) + ':'; place.starts_with(size)) {
        if (const std::optional<Affine> own = parse_affine(place.substr(size.size())))
            restore_affine(info, *own);
    }
    if (is_rgb && (info.channels == 3 || info.channels == 4)) info.content = Content::colour;
    info.meaning.unit = as_utf8(unit);
    if (std::ssize(channel_names) == info.channels)
        std::ranges::transform(channel_names, std::back_inserter(info.meaning.channel_names), as_utf8);
    if (std::ssize(channel_colours) == info.channels &&
        std::ranges::count(channel_colours, std::optional<Meaning::Colour>()) < info.channels)
        info.meaning.channel_colours = channel_colours;
    apply_meaning_key(key, info);
}

}  // namespace volfilter::io
