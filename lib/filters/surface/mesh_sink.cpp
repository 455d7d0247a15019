#include "filters/surface/mesh_sink.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "filters/pictures/palette.hpp"
#include "filters/surface/writing.hpp"

namespace volfilter::surface {
namespace {

/// Of the character that the text begins with; 0 if that is no UTF-8.
std::size_t character_bytes(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text.front());
    const auto count = static_cast<std::size_t>(std::countl_one(lead));
    if (count == 0) return 1;
    if (count == 1 || count > 4 || count > text.size()) return 0;
    std::uint32_t code = lead & 0x7f >> count;
    for (const char c : text.substr(1, count - 1)) {
        if ((c & 0xc0) != 0x80) return 0;
        code = code << 6 | (c & 0x3f);
    }
    const std::uint32_t least = count == 2 ? 0x80 : count == 3 ? 0x800 : 0x10000;
    return code >= least && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 ? count : 0;
}

/// One line of UTF-8, which is short enough for any reader. Other bytes are taken as Latin-1.
std::string as_one_line(std::string_view text) {
    std::string line;
    while (!text.empty() && line.size() < 512) {
        const auto lead = static_cast<unsigned char>(text.front());
        const std::size_t count = character_bytes(text);
        if (lead < ' ' || (lead >= 0x7f && lead < 0xa0)) {
            line += ' ';
        } else if (count > 0) {
            line += text.substr(0, count);
        } else {
            line += {static_cast<char>(0xc0 | lead >> 6), static_cast<char>(lead & 0xbf)};
        }
        text.remove_prefix(std::max<std::size_t>(count, 1));
    }
    return std::string(text::trim(line));
}

}  // namespace

MeshFormat format_of(const std::string& path) {
    if (const std::optional<MeshFormat> format = mesh_format_of(path)) return *format;
    throw ArgumentError(fmt::format("'{}' must end in .stl, .ply, .obj, .vtp or .glb", path));
}

void MeshSink::fill(const MeshStore& mesh, const Allowance& allowance, Messages& messages) {
    constexpr std::array writers{write_stl, write_ply, write_obj, write_vtp, write_glb};
    writers.at(static_cast<std::size_t>(format_))({mesh, meaning_, allowance, messages, file()});
}

std::string Writing::name_of(std::uint32_t label) const {
    const auto own = meaning.label_names.find(label);
    const std::string name = own != meaning.label_names.end() ? as_one_line(own->second) : "";
    return name.empty() ? fmt::format("label_{}", label) : name;
}

Meaning::Colour Writing::colour_of(std::uint32_t label) const {
    return pictures::colour_of_label(meaning, label);
}

void Writing::require_room(bool has_room) const {
    if (has_room) return;
    throw VolumeError(fmt::format("the format of {} has no room for {} triangles; write .vtp or .obj",
                                  file.name(), mesh.counts().triangles),
                      {"mesh"});
}

}  // namespace volfilter::surface
