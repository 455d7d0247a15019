#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "core/text.hpp"

namespace volfilter {

enum class MeshFormat { stl, ply, obj, vtp, glb };

/// The one that a file's name implies.
inline std::optional<MeshFormat> mesh_format_of(std::string_view path) {
    constexpr std::array endings{".stl", ".ply", ".obj", ".vtp", ".glb"};
    const std::string name = text::lower(path);
    const auto* const found =
        std::ranges::find_if(endings, [&](const char* ending) { return name.ends_with(ending); });
    if (found == endings.end()) return std::nullopt;
    return static_cast<MeshFormat>(found - endings.begin());
}

/// For a message about such a name in another place.
inline std::string how_to_write_mesh(std::string_view path) {
    return "a surface's name comes straight after its step: 'mesh " + std::string(path) +
           "', and then any --iso";
}

}  // namespace volfilter
