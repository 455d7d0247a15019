#include "core/text.hpp"
#include "io/common/flat/common.hpp"
#include "io/common/flat/flat_source.hpp"
#include "io/common/flat/text_header.hpp"
#include "io/common/meaning_key.hpp"
#include "io/common/messages.hpp"
#include "io/common/selection.hpp"
#include "io/flat_formats.hpp"

namespace volfilter::io::flat {
namespace {

constexpr TypeCode<std::string_view> vtk_types[]{
    {"unsigned_char", PixelType::uint8}, {"char", PixelType::int8},
    {"signed_char", PixelType::int8},    {"unsigned_short", PixelType::uint16},
    {"short", PixelType::int16},         {"unsigned_int", PixelType::uint32},
    {"int", PixelType::int32},           {"float", PixelType::float32},
    {"double", PixelType::float64},      {"vtktypeuint64", PixelType::uint64},
    {"vtktypeint64", PixelType::int64},  {"unsigned_long", PixelType::uint64},
    {"long", PixelType::int64}};

constexpr std::size_t longest_title = 254;

/// A line that is not blank, in lower case.
struct Statement {
    std::string keyword;
    std::string rest;

    std::string_view word(std::size_t place) const {
        const std::vector<std::string_view> words = text::words(rest);
        return place < words.size() ? words[place] : std::string_view();
    }
};

Statement next_statement(Input& input) {
    while (const std::optional<std::string> line = input.line()) {
        const std::string content = text::lower(text::trim(*line));
        if (content.empty() || content.starts_with('#') || input.peek().empty()) continue;
        const std::string_view keyword = text::words(content)[0];
        return {std::string(keyword), content.substr(keyword.size())};
    }
    refuse("{} is cut short: it ends before its voxels", input.name());
}

void set_values(VolumeInfo& info, std::string_view type, std::string_view components,
                const std::string& name) {
    const std::optional<PixelType> known = type_for(vtk_types, type);
    if (!known)
        refuse("{} holds the type '{}'; volfilter reads integers, float and double", name, printable(type));
    info.type = *known;
    info.channels = components.empty() ? 1 : text::to_integer(components).value_or(0);
}

bool comes_next(Input& input, std::string_view keyword) {
    return text::lower(text::trim(input.peek(64).substr(0, 64))).starts_with(keyword);
}

/// Passes over arrays that belong to the whole dataset, such as ParaView's time.
void skip_field_data(Input& input, const Statement& field, bool binary) {
    for (std::int64_t left = text::to_integer(field.word(1)).value_or(0); left > 0; --left) {
        const Statement array = next_statement(input);
        const std::optional<PixelType> type = type_for(vtk_types, array.word(2));
        const std::int64_t components = text::to_integer(array.word(0)).value_or(-1);
        const std::int64_t tuples = text::to_integer(array.word(1)).value_or(-1);
        if (!type || std::min(components, tuples) < 0 || std::max(components, tuples) > VolumeInfo::max_side)
            refuse("{} has field data before its grid that is not numbers; save it without", input.name());
        for (std::int64_t i = 0; i < components * tuples && !input.peek().empty(); ++i) {
            std::array<std::byte, 8> value{};
            if (binary) {
                input.read(std::span(value).first(size_of(*type)));
            } else {
                input.word();
            }
        }
        if (!comes_next(input, "metadata")) continue;
        next_statement(input);
        while (!text::trim(input.line().value_or("")).empty()) {
        }
    }
}

/// VTK spells bytes as fractions of 255, and ITK as they are.
bool holds_fractions(const Input& header, std::int64_t count) {
    Input input(header.file(), header.position());
    for (std::string_view word; count > 0 && !(word = input.word()).empty(); --count) {
        if (text::to_number(word).value_or(0) > 1) return false;
    }
    return true;
}

/// Reads the declaration of the first array of values, up to its first byte. Returns how they are encoded.
Encoding read_array(Input& input, bool binary, VolumeInfo& info) {
    const std::string& name = input.name();
    const Statement array = next_statement(input);
    if (array.keyword == "scalars") {
        set_values(info, array.word(1), array.word(2), name);
        // The table's line is required, but some writers leave it out.
        if (comes_next(input, "lookup_table")) next_statement(input);
    } else if (array.keyword == "color_scalars") {
        set_values(info, "unsigned_char", array.word(1), name);
        validate_header(info, name);
        if (info.channels == 3 || info.channels == 4) info.content = Content::colour;
        if (!binary && holds_fractions(input, static_cast<std::int64_t>(info.bytes())))
            return Encoding::fractions;
    } else if (array.keyword == "tensors") {
        set_values(info, array.word(1), "9", name);
    } else if (array.keyword == "vectors" || array.keyword == "normals") {
        set_values(info, array.word(1), "3", name);
    } else if (array.keyword == "field") {
        const Statement first = next_statement(input);
        set_values(info, first.word(2), first.word(0), name);
    } else {
        refuse(
            "{} begins its data with '{}'; volfilter reads SCALARS, COLOR_SCALARS, VECTORS, TENSORS and "
            "FIELD",
            name, printable(array.keyword));
    }
    return binary ? Encoding::raw : Encoding::ascii;
}

/// The values lie at the points, or between them in the cells.
void read_grid(const Fields& fields, bool cells, VolumeInfo& info) {
    const std::vector<std::int64_t> points = fields.integers("DIMENSIONS", 3, 1, VolumeInfo::max_side);
    const auto numbers = [&](std::string_view name, std::vector<double> otherwise) {
        return fields.has(name) ? fields.numbers(name, otherwise.size()) : std::move(otherwise);
    };
    const std::vector<double> spacing = numbers("SPACING", {1, 1, 1});
    const std::vector<double> origin = numbers("ORIGIN", {0, 0, 0});
    const std::vector<double> direction = numbers("DIRECTION", {1, 0, 0, 0, 1, 0, 0, 0, 1});
    Affine affine{};
    double count = 1;
    for (int axis = 0; axis < 3; ++axis) {
        const bool between = cells && points[axis] > 1;
        info.extent[axis] = points[axis] - (between ? 1 : 0);
        count *= static_cast<double>(info.extent[axis]);
        affine[axis][3] += origin[axis];
        for (int row = 0; row < 3; ++row) {
            affine[row][axis] = direction[3 * row + axis] * spacing[axis];
            if (between) affine[row][3] += affine[row][axis] / 2;
        }
    }
    const std::string_view counted = cells ? "CELL_DATA" : "POINT_DATA";
    if (fields.numbers(counted, 1)[0] != count)
        fields.reject(counted, fmt::format("{}, to match DIMENSIONS", count));
    if (fields.has("SPACING")) info.geometry = checked_geometry(flip_lps(affine), info.extent, fields.file());
}

std::string array_declaration(const VolumeInfo& info) {
    if (info.content == Content::colour && info.type == PixelType::uint8)
        return fmt::format("COLOR_SCALARS colours {}\n", info.channels);
    if (info.content == Content::vectors && info.channels == 3)
        return fmt::format("VECTORS vectors {}\n", code_for(vtk_types, info.type));
    return fmt::format("SCALARS scalars {} {}\nLOOKUP_TABLE default\n", code_for(vtk_types, info.type),
                       info.channels);
}

Encoded encode_vtk(const VolumeInfo& info, const std::string& path, const WriteOptions& options) {
    if (info.times > 1) refuse("{} cannot hold time points; pick one with --time, or write NIfTI", path);
    if (info.channels > 4)
        refuse("{} cannot hold more than 4 channels; pick one with --channel, or write NIfTI", path);
    warn_of_lost_metadata(info, "vtk.", path, options);
    const Vec3<double> spacing = info.geometry.spacing();
    const Affine given = flip_lps(info.geometry.affine);
    Affine upright{};
    for (int axis = 0; axis < 3; ++axis) {
        upright[axis][axis] = spacing[axis];
        upright[axis][3] = given[axis][3];
    }
    auto key_for = meaning_key;
    if (!info.geometry.spacing_known) {
        warn(options.on_warning, "{} must give a spacing, and gets {:g}mm; set the true one with --spacing",
             path, spacing.x);
    } else if (!same_grid(Geometry::from_affine(given), Geometry::from_affine(upright), info.extent)) {
        key_for = meaning_key_with_axes;
        warn(options.on_warning,
             "{} has no place for a rotation or flip (the volume is {}, and VTK is LPS), so only volfilter "
             "will see it",
             path, info.geometry.orientation());
    }
    const std::string key = key_for(info, longest_title);
    warn_of_cut_key(key, key_for(info, none), path, options);
    const Extent& n = info.extent;
    return {.header =
                fmt::format("# vtk DataFile Version 3.0\n{}\nBINARY\nDATASET STRUCTURED_POINTS\n"
                            "DIMENSIONS {} {} {}\nSPACING {} {} {}\nORIGIN {}\nPOINT_DATA {}\n{}",
                            key.empty() ? "Written by volfilter" : key, n.x, n.y, n.z, spacing.x, spacing.y,
                            spacing.z, column_text(upright, 3, " "), voxel_count(n), array_declaration(info)),
            .footer = "\n",
            .big_endian = true,
            .interleaves = true};
}

}  // namespace

bool is_vtk(const std::string& path) {
    return text::lower(first_bytes(path, 14)) == "# vtk datafile";
}

std::shared_ptr<Source> open_vtk(const std::string& path, const ReadOptions& options) {
    Input input = open_text_header(path);
    if (!text::lower(input.line().value_or("")).starts_with("# vtk")) {
        refuse("{} is not legacy VTK: it does not begin with '# vtk DataFile'", path);
    }
    VolumeInfo info;
    const std::string title(text::trim(input.line().value_or("")));
    if (!title.empty() && !is_meaning_key(title)) info.metadata["info.description"] = title;

    Fields fields(path);
    while (!fields.has("POINT_DATA") && !fields.has("CELL_DATA")) {
        const Statement statement = next_statement(input);
        if (statement.keyword == "dataset" && statement.word(0) != "structured_points") {
            refuse("{} holds {}, and not a volume of structured_points", path, printable(statement.word(0)));
        }
        if (statement.keyword == "field") {
            skip_field_data(input, statement, fields.has("BINARY"));
            continue;
        }
        fields.add(statement.keyword == "aspect_ratio" ? "spacing" : statement.keyword, statement.rest);
    }
    const bool binary = fields.has("BINARY");
    if (!binary && !fields.has("ASCII"))
        refuse("{} has a bad header: it says neither ASCII nor BINARY", path);
    bool cells = fields.has("CELL_DATA");
    if (cells && comes_next(input, "point_data")) {
        cells = false;  // old versions of VTK count the cells even if they hold nothing
        fields.add("POINT_DATA", next_statement(input).rest);
    }
    read_grid(fields, cells, info);
    const Encoding encoding = read_array(input, binary, info);
    apply_meaning_key(title, info);
    Body body{.pieces = {{path, input.position()}}, .encoding = encoding, .big_endian = true};
    return flat_source(path, std::move(info), std::move(body), interleaved, options);
}

std::shared_ptr<Sink> create_vtk(const std::string& path, const WriteOptions& options) {
    return flat_sink({path}, options,
                     [=](const VolumeInfo& info) { return encode_vtk(info, path, options); });
}

}  // namespace volfilter::io::flat
