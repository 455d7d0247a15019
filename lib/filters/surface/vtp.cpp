#include <fmt/core.h>

#include "filters/surface/parts.hpp"
#include "filters/surface/writing.hpp"

namespace volfilter::surface {
namespace {

/// VTK stores text as the numbers of its characters and a 0, so nothing needs escaping.
std::string vtp_text(std::string_view text) {
    std::string numbers;
    for (const char c : text) numbers += fmt::format("{} ", static_cast<int>(static_cast<signed char>(c)));
    return numbers + "0 ";
}

std::string vtp_field(std::string_view type, std::string_view name, std::size_t tuples, int components,
                      std::string_view values) {
    return fmt::format(
        "      <{0} type=\"{1}\" Name=\"{2}\" NumberOfTuples=\"{3}\" NumberOfComponents=\"{4}\" "
        "format=\"ascii\">{5}</{0}>\n",
        type == "String" ? "Array" : "DataArray", type, name, tuples, components, values);
}

std::string vtp_fields(const Writing& to) {
    std::string fields = vtp_field("String", "SPACE", 1, 1, vtp_text("RAS"));
    const std::vector<std::uint32_t> labels = labels_in(to.mesh);
    if (labels.empty()) return fields;
    std::string values;
    std::string names;
    std::string colours;
    for (const std::uint32_t label : labels) {
        const auto [red, green, blue] = to.colour_of(label);
        values += fmt::format("{} ", label);
        names += vtp_text(to.name_of(label));
        colours += fmt::format("{} {} {} ", red, green, blue);
    }
    return fields + vtp_field("UInt32", "label_values", labels.size(), 1, values) +
           vtp_field("String", "label_names", labels.size(), 1, names) +
           vtp_field("UInt8", "label_colours", labels.size(), 3, colours);
}

/// Each array follows its size in bytes.
template <class Number>
void write_vtp_with(const Writing& to) {
    const MeshStore& mesh = to.mesh;
    const Counts counts = mesh.counts();
    const std::array<std::uint64_t, 4> sizes{
        counts.vertices * sizeof(Vertex), 3 * counts.triangles * sizeof(Number),
        counts.triangles * sizeof(Number), counts.triangles * sizeof(std::uint32_t)};
    const auto array = [&](std::size_t which, std::string_view type, std::string_view name, int components) {
        std::uint64_t offset = 0;
        for (std::size_t i = 0; i < which; ++i) offset += sizeof offset + sizes.at(i);
        return fmt::format(
            R"(<DataArray type="{}" Name="{}" NumberOfComponents="{}" format="appended" offset="{}"/>)", type,
            name, components, offset);
    };
    const std::string number = fmt::format("Int{}", 8 * sizeof(Number));
    to.put(fmt::format(
        "<?xml version=\"1.0\"?>\n"
        "<VTKFile type=\"PolyData\" version=\"1.0\" byte_order=\"LittleEndian\" header_type=\"UInt64\">\n"
        "  <!-- volfilter mesh in millimetres. SPACE=RAS -->\n"
        "  <PolyData>\n    <FieldData>\n{}    </FieldData>\n"
        "    <Piece NumberOfPoints=\"{}\" NumberOfPolys=\"{}\">\n"
        "      <Points>{}</Points>\n      <Polys>\n        {}\n        {}\n      </Polys>\n{}"
        "    </Piece>\n  </PolyData>\n  <AppendedData encoding=\"raw\">\n_",
        vtp_fields(to), counts.vertices, counts.triangles, array(0, "Float32", "Points", 3),
        array(1, number, "connectivity", 1), array(2, number, "offsets", 1),
        mesh.labels.exists()
            ? fmt::format("      <CellData Scalars=\"label\">{}</CellData>\n", array(3, "UInt32", "label", 1))
            : ""));
    const auto begin_array = [&](std::size_t which) { to.put(std::span(sizes).subspan(which, 1)); };
    begin_array(0);
    to.put(mesh.vertices, counts.vertices);
    begin_array(1);
    std::vector<Number> numbers;
    for_each_piece(mesh.triangles, {0, counts.triangles}, [&](std::size_t, std::span<const Triangle> piece) {
        numbers.resize(3 * piece.size());
        Number* next = numbers.data();
        for (const Triangle& triangle : piece) {
            for (const std::uint32_t vertex : triangle) *next++ = static_cast<Number>(vertex);
        }
        to.put(std::span(numbers));
    });
    begin_array(2);
    for (std::size_t done = 0; done < counts.triangles;) {
        numbers.resize(std::min<std::size_t>(counts.triangles - done, 1 << 16));
        for (Number& end : numbers) end = static_cast<Number>(3 * ++done);
        to.put(std::span(numbers));
    }
    if (mesh.labels.exists()) begin_array(3);
    to.put(mesh.labels, counts.triangles);
    to.put("\n  </AppendedData>\n</VTKFile>\n");
}

}  // namespace

void write_vtp(const Writing& to) {
    if (3 * to.mesh.counts().triangles <= INT32_MAX) return write_vtp_with<std::int32_t>(to);
    write_vtp_with<std::int64_t>(to);
}

}  // namespace volfilter::surface
