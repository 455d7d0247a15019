#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "filters/surface/parts.hpp"
#include "filters/surface/writing.hpp"

namespace volfilter::surface {
namespace {

/// For text without control characters.
std::string json_text(std::string_view text) {
    std::string quoted = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\') quoted += '\\';
        quoted += c;
    }
    return quoted + '"';
}

/// glTF's colours are linear, and those of labels sRGB.
double linear_light(std::uint8_t level) {
    const double value = level / 255.0;
    return value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
}

std::string accessors_of(const Parts& parts, const Part& part) {
    std::array<double, 3> least{INFINITY, INFINITY, INFINITY};
    std::array<double, 3> most{-INFINITY, -INFINITY, -INFINITY};
    for_each_piece(parts.vertices(), part.vertices, [&](std::size_t, std::span<const Vertex> piece) {
        for (const Vertex& vertex : piece) {
            for (int axis = 0; axis < 3; ++axis) {
                least[axis] = std::min<double>(least[axis], vertex[axis]);
                most[axis] = std::max<double>(most[axis], vertex[axis]);
            }
        }
    });
    // 5126 is FLOAT, and 5125 UNSIGNED_INT.
    return fmt::format(
        R"({{"bufferView":0,"byteOffset":{},"componentType":5126,"type":"VEC3","count":{},"min":[{}],"max":[{}]}},)"
        R"({{"bufferView":1,"byteOffset":{},"componentType":5125,"type":"SCALAR","count":{}}})",
        part.vertices.begin * sizeof(Vertex), part.vertices.size(), fmt::join(least, ","),
        fmt::join(most, ","), part.triangles.begin * sizeof(Triangle), 3 * part.triangles.size());
}

/// A node, a mesh and a material for each part. glTF expects metres with y up, but a surface is of use only
/// in the world of its volume. So no node turns or scales it, and the asset says what it is in.
std::string gltf_of(const Writing& to, const Parts& parts) {
    std::vector<std::size_t> roots;
    std::vector<std::string> nodes;
    std::vector<std::string> meshes;
    std::vector<std::string> materials;
    std::vector<std::string> accessors;
    for (const Part& part : parts.all()) {
        const std::size_t i = roots.emplace_back(roots.size());
        const bool is_label = part.label != 0;
        const std::string name = json_text(is_label ? to.name_of(part.label) : "surface");
        const std::string extras = is_label ? fmt::format(R"(,"extras":{{"label":{}}})", part.label) : "";
        const auto [red, green, blue] = is_label ? to.colour_of(part.label) : Meaning::Colour{220, 220, 220};
        nodes.push_back(fmt::format(R"({{"name":{},"mesh":{}{}}})", name, i, extras));
        meshes.push_back(fmt::format(
            R"({{"name":{},"primitives":[{{"attributes":{{"POSITION":{}}},"indices":{},"material":{}}}]{}}})",
            name, 2 * i, 2 * i + 1, i, extras));
        materials.push_back(fmt::format(
            R"({{"name":{},"pbrMetallicRoughness":{{"baseColorFactor":[{:.6f},{:.6f},{:.6f},1],"metallicFactor":0}}}})",
            name, linear_light(red), linear_light(green), linear_light(blue)));
        accessors.push_back(accessors_of(parts, part));
    }
    const std::size_t of_vertices = to.mesh.counts().vertices * sizeof(Vertex);
    const std::size_t of_triangles = to.mesh.counts().triangles * sizeof(Triangle);
    // 34962 is ARRAY_BUFFER, and 34963 ELEMENT_ARRAY_BUFFER.
    return fmt::format(
        R"({{"asset":{{"version":"2.0","generator":"volfilter mesh in millimetres. SPACE=RAS",)"
        R"("extras":{{"space":"RAS","unit":"mm"}}}},"scene":0,"scenes":[{{"nodes":[{0}]}}],)"
        R"("nodes":[{1}],"meshes":[{2}],"materials":[{3}],"accessors":[{4}],)"
        R"("bufferViews":[{{"buffer":0,"byteLength":{5},"byteStride":12,"target":34962}},)"
        R"({{"buffer":0,"byteOffset":{5},"byteLength":{6},"target":34963}}],"buffers":[{{"byteLength":{7}}}]}})",
        fmt::join(roots, ","), fmt::join(nodes, ","), fmt::join(meshes, ","), fmt::join(materials, ","),
        fmt::join(accessors, ","), of_vertices, of_triangles, of_vertices + of_triangles);
}

}  // namespace

void write_glb(const Writing& to) {
    const Counts counts = to.mesh.counts();
    const Parts parts(to.mesh, to.allowance, to.messages);
    std::string json = gltf_of(to, parts);
    json.resize((json.size() + 3) / 4 * 4, ' ');
    const std::size_t binary = counts.vertices * sizeof(Vertex) + counts.triangles * sizeof(Triangle);
    const std::size_t all = 12 + 8 + json.size() + 8 + binary;
    to.require_room(all <= UINT32_MAX);
    const auto word = [](std::size_t number) {
        const auto bytes = std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(number));
        return std::string(bytes.begin(), bytes.end());
    };
    to.put("glTF" + word(2) + word(all) + word(json.size()) + "JSON" + json + word(binary) + "BIN" + '\0');
    to.put(parts.vertices(), counts.vertices);
    to.put(parts.triangles(), counts.triangles);
}

}  // namespace volfilter::surface
