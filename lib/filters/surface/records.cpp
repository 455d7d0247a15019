// The formats that have a record for each triangle: STL and PLY.
#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <unordered_map>

#include "filters/surface/parts.hpp"
#include "filters/surface/writing.hpp"

namespace volfilter::surface {
namespace {

template <class T>
char* pack(char* into, const T& value) {
    std::memcpy(into, &value, sizeof value);
    return into + sizeof value;
}

Vertex normal_of(const std::array<Vertex, 3>& corners) {
    const auto side = [&](int corner, int axis) { return double{corners[corner][axis]} - corners[0][axis]; };
    const auto part = [&](int i, int j) { return side(1, i) * side(2, j) - side(1, j) * side(2, i); };
    const std::array cross{part(1, 2), part(2, 0), part(0, 1)};
    const double length = std::sqrt(cross[0] * cross[0] + cross[1] * cross[1] + cross[2] * cross[2]);
    const double scale = length > 0 ? 1 / length : 0;
    return {static_cast<float>(cross[0] * scale), static_cast<float>(cross[1] * scale),
            static_cast<float>(cross[2] * scale)};
}

/// Some readers end the header at that word, wherever it stands.
std::string as_ply_comment(std::string name) {
    for (std::size_t at = 0; (at = name.find("end_header", at)) != std::string::npos;) name[at + 3] = '-';
    return name;
}

}  // namespace

void write_stl(const Writing& to) {
    constexpr std::size_t record_bytes = 50;
    const MeshStore& mesh = to.mesh;
    to.require_room(mesh.counts().triangles <= UINT32_MAX);
    const std::vector<Slab> slabs = mesh.slabs({sizeof(Vertex), 0}, to.allowance, 1 << 20);
    std::string bytes = fmt::format("{:84}", "volfilter mesh in millimetres. SPACE=LPS");
    pack(&bytes[80], static_cast<std::uint32_t>(mesh.counts().triangles));
    to.put(bytes);
    std::vector<Vertex> spare;
    for (const Slab& slab : slabs) {
        const std::span<const Vertex> vertices = mesh.vertices.view(slab.around, spare);
        const auto in_lps = [&](std::uint32_t number) {
            const Vertex& vertex = vertices[number - slab.around.begin];
            return Vertex{0 - vertex[0], 0 - vertex[1], vertex[2]};
        };
        for_each_piece(mesh.triangles, slab.triangles, [&](std::size_t, std::span<const Triangle> piece) {
            bytes.resize(piece.size() * record_bytes);
            char* next = bytes.data();
            for (const Triangle& triangle : piece) {
                const std::array corners{in_lps(triangle[0]), in_lps(triangle[1]), in_lps(triangle[2])};
                next = pack(pack(pack(next, normal_of(corners)), corners), std::uint16_t{0});
            }
            to.put(bytes);
        });
    }
}

void write_ply(const Writing& to) {
    const MeshStore& mesh = to.mesh;
    const Counts counts = mesh.counts();
    to.require_room(counts.vertices <= INT32_MAX && counts.triangles <= INT32_MAX);
    const bool has_labels = mesh.labels.exists();
    std::unordered_map<std::uint32_t, Meaning::Colour> colours;
    std::string bytes =
        "ply\nformat binary_little_endian 1.0\ncomment volfilter mesh in millimetres\ncomment SPACE=RAS\n";
    for (const std::uint32_t label : labels_in(mesh)) {
        colours[label] = to.colour_of(label);
        if (to.meaning.label_names.contains(label))
            bytes += fmt::format("comment label {} {}\n", label, as_ply_comment(to.name_of(label)));
    }
    bytes += fmt::format(
        "element vertex {}\nproperty float x\nproperty float y\nproperty float z\n"
        "element face {}\nproperty list uchar int vertex_indices\n{}end_header\n",
        counts.vertices, counts.triangles,
        has_labels ? "property uint label\nproperty uchar red\nproperty uchar green\nproperty uchar blue\n"
                   : "");
    to.put(bytes);
    to.put(mesh.vertices, counts.vertices);

    std::vector<std::uint32_t> spare;
    for_each_piece(
        mesh.triangles, {0, counts.triangles}, [&](std::size_t first, std::span<const Triangle> piece) {
            const auto labels =
                mesh.labels.view(has_labels ? Stretch{first, first + piece.size()} : Stretch{}, spare);
            bytes.resize(piece.size() * (has_labels ? 20 : 13));
            char* next = bytes.data();
            Meaning::Colour colour{};
            for (std::size_t i = 0; i < piece.size(); ++i) {
                next = pack(pack(next, std::uint8_t{3}), piece[i]);
                if (!has_labels) continue;
                if (i == 0 || labels[i] != labels[i - 1]) colour = colours[labels[i]];
                next = pack(pack(next, labels[i]), colour);
            }
            to.put(bytes);
        });
}

}  // namespace volfilter::surface
