#include "io/common/flat/common.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "io/common/messages.hpp"

namespace volfilter::io::flat {
bool has_extension(const std::string& path, std::string_view extension) {
    return text::lower(path).ends_with(extension);
}

std::string replace_extension(const std::string& path, std::size_t count, std::string_view extension) {
    const std::string_view old = std::string_view(path).substr(path.size() - count);
    const bool capitals = old.size() > 1 && old[1] >= 'A' && old[1] <= 'Z';
    std::string result = path.substr(0, path.size() - count);
    for (const char c : extension)
        result += capitals && c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    return result;
}

Geometry checked_geometry(const Affine& affine, const Extent& extent, const std::string& name) {
    const Affine filled = fill_flat_axes(affine, extent);
    if (!inverse(filled)) {
        refuse("{} has a bad header: its spacing, directions or origin are not finite, or span no volume",
               name);
    }
    return Geometry::from_affine(filled);
}

std::size_t woven_block_bytes(const VolumeInfo& info) {
    return std::min<std::size_t>(std::clamp<std::int64_t>(info.frames(), 16, 1024) * 4096, info.bytes());
}

std::vector<std::string> key_in_lines(std::string_view key, std::size_t width) {
    std::vector<std::string> lines;
    for (std::size_t at = 0; at < key.size(); at += width - 2) {
        const bool is_last = at + width - 2 >= key.size();
        lines.push_back(
            fmt::format("{}{}{}", at == 0 ? "" : "+", key.substr(at, width - 2), is_last ? "" : "+"));
    }
    return lines;
}

bool continue_key(std::string& key, std::string_view line) {
    if (!key.ends_with('+') || !line.starts_with('+')) return false;
    key.pop_back();
    key += line.substr(1);
    return true;
}

Meaning::Colour stand_in_colour(std::int64_t label) {
    // Steps of about the golden ratio of each range keep the colours of near numbers apart.
    const auto shade = [&](unsigned step) {
        return static_cast<std::uint8_t>(57 + static_cast<std::uint64_t>(label) % 197 * step % 197);
    };
    return {shade(122), shade(47), shade(163)};
}

void note_label_colour(Meaning& meaning, std::int64_t label, const Vec3<double>& fractions) {
    Meaning::Colour colour{};
    for (int i = 0; i < 3; ++i) {
        if (!(fractions[i] >= 0 && fractions[i] <= 1)) return;
        colour[i] = static_cast<std::uint8_t>(std::lround(fractions[i] * 255));
    }
    if (colour != stand_in_colour(label)) meaning.label_colours.try_emplace(label, colour);
}

std::string_view metadata_value(const VolumeInfo& info, const std::string& key) {
    const auto found = info.metadata.find(key);
    return found == info.metadata.end() ? std::string_view() : found->second;
}

}  // namespace volfilter::io::flat
