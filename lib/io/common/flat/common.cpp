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

std::string_view metadata_value(const VolumeInfo& info, const std::string& key) {
    const auto found = info.metadata.find(key);
    return found == info.metadata.end() ? std::string_view() : found->second;
}

}  // namespace volfilter::io::flat
