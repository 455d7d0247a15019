#include "filters/surface/mesh_sink.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "filters/pictures/palette.hpp"
#include "filters/surface/writing.hpp"

namespace volfilter::surface {
namespace {

/// One line of UTF-8, which is short enough for any reader.
std::string as_one_line(std::string_view text) {
    std::string line = text::as_utf8(text);
    std::size_t end = std::min<std::size_t>(line.size(), 512);
    while (end < line.size() && (line[end] & 0xc0) == 0x80) ++end;  // to the end of a character
    line.resize(end);
    std::ranges::replace_if(
        line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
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
