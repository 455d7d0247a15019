#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "io/flat/flat_source.hpp"
#include "io/flat/formats.hpp"
#include "io/flat/nrrd.hpp"
#include "io/flat/text_header.hpp"
#include "io/messages.hpp"
#include "io/selection.hpp"

namespace volfilter::io::flat {
namespace {

struct FileAxis {
    std::int64_t size = 1;
    std::string kind;                 ///< as written
    std::vector<double> direction{};  ///< empty for "none"
    Axis role = x_axis;
};

std::string unescape(std::string_view escaped) {
    std::string plain;
    for (std::size_t i = 0; i < escaped.size(); ++i) {
        const bool newline = escaped.substr(i).starts_with("\\n");
        plain += newline ? '\n' : escaped[i];
        if (newline || escaped.substr(i).starts_with("\\\\")) ++i;
    }
    return plain;
}

/// The specification allows some names with and without their space.
std::string field_name(std::string_view written) {
    std::string name = text::lower(text::trim(written));
    if (name == "centerings") return "centers";
    for (const std::string_view known : {"data file", "byte skip", "line skip", "axis mins", "axis maxs"}) {
        if (name == std::string(known).erase(4, 1)) return std::string(known);
    }
    return name;
}

bool is_list(const Fields& fields) {
    if (!fields.has("data file")) return false;
    const std::vector<std::string_view> words = text::words(fields.text("data file"));
    return !words.empty() && words[0] == "LIST";
}

/// Whether the header goes on after a blank line that was typed into it.
bool field_follows(Input& input) {
    const std::string_view ahead = text::trim(input.peek(64).substr(0, 64));
    const std::string name = field_name(ahead.substr(0, ahead.find(": ")));
    for (const std::string_view known :
         {"dimension", "endian", "kinds", "spacings", "space", "space dimension", "space directions",
          "space origin", "space units", "measurement frame", "content", "byte skip", "line skip",
          "data file"}) {
        if (name == known) return true;
    }
    return false;
}

/// Leaves the input at the first byte after the header.
Fields read_fields(Input& input, VolumeInfo& info, std::vector<std::string>& listed) {
    Fields fields(input.name());
    std::optional<std::string> line = input.line();
    while (line && text::trim(*line).empty()) line = input.line();
    if (!line || !text::trim(*line).starts_with("NRRD00"))
        refuse("{} is not NRRD: it does not begin with NRRD000", input.name());

    while ((line = input.line())) {
        const std::string_view content = text::trim(*line);
        const std::size_t colon = content.find(':');
        const std::size_t assignment = content.find(":=");
        if (content.empty()) {
            // Only attached voxels make a blank line the end.
            const bool complete = fields.has("type") && fields.has("sizes") && fields.has("encoding");
            const bool attached = !fields.has("data file") && !has_extension(input.name(), ".nhdr");
            if (complete && attached && !field_follows(input)) return fields;
        } else if (content.starts_with('#')) {
            continue;
        } else if (is_list(fields)) {
            listed.emplace_back(content);
        } else if (assignment != none && assignment < content.find(": ")) {
            const std::string key = unescape(text::trim(content.substr(0, assignment)));
            info.metadata[std::string(nrrd::key_prefix) + key] = unescape(content.substr(assignment + 2));
        } else if (colon != none) {
            fields.add(field_name(content.substr(0, colon)), content.substr(colon + 1));
        } else if (!input.peek().empty()) {
            refuse("{} has a bad header: the line '{}' is not 'field: value'", input.name(),
                   printable(content));
        }
    }
    if (!fields.has("data file"))
        refuse("{} is cut short: it has neither voxels nor a 'data file' field", input.name());
    return fields;
}

/// Reads "(1,0,0) none (0, 1, 0)".
std::vector<std::vector<double>> vectors(const Fields& fields, std::string_view name, std::size_t count,
                                         std::size_t length) {
    const auto require = [&](bool fine) {
        if (!fine)
            fields.reject(name, fmt::format("{} of 'none' or {} numbers like (0.5,0,0)", count, length));
    };
    std::vector<std::vector<double>> found;
    for (std::string_view rest = fields.text(name); !rest.empty();) {
        std::vector<double>& vector = found.emplace_back();
        std::size_t end = 3;
        if (text::lower(rest.substr(0, 4)) != "none") {
            end = rest.find(')');
            require(rest.starts_with('(') && end != none);
            for (const std::string_view part : text::split(rest.substr(1, end - 1), ',')) {
                const std::optional<double> value = text::to_number(text::trim(part));
                require(value.has_value());
                vector.push_back(value.value_or(0));
            }
            require(vector.size() == length);
            if (std::isnan(vector[0])) vector.clear();
        }
        rest = text::trim(rest.substr(end + 1));
    }
    require(found.size() == count);
    return found;
}

/// The word, quoted or not, that a field gives for one axis, in lower case.
std::string word_for(const Fields& fields, std::string_view name, std::size_t axis) {
    if (!fields.has(name)) return {};
    const std::string& value = fields.text(name);
    const bool quoted = value.starts_with('"');
    const std::vector<std::string_view> parts = quoted ? text::split(value, '"') : text::words(value);
    const std::size_t place = quoted ? 2 * axis + 1 : axis;
    return place < parts.size() ? text::lower(parts[place]) : std::string();
}

/// Empty if the unit is no length that we know.
std::optional<double> millimetres_per(std::string unit) {
    if (unit.size() > 2 && unit.ends_with('s')) unit.pop_back();
    if (unit.ends_with("metre")) unit.replace(unit.size() - 2, 2, "er");
    if (unit.empty() || unit == "mm" || unit == "millimeter") return 1;
    if (unit == "um" || unit == "micron" || unit == "micrometer" || unit == "\u00b5m" || unit == "\u03bcm")
        return 1e-3;
    if (unit == "nm" || unit == "nanometer") return 1e-6;
    if (unit == "cm" || unit == "centimeter") return 10;
    if (unit == "m" || unit == "meter") return 1e3;
    return std::nullopt;
}

std::string space_name(const Fields& fields) {
    std::string space = fields.has("space") ? text::lower(fields.text("space")) : "";
    std::replace(space.begin(), space.end(), ' ', '-');
    if (space == "ras" || space == "rast" || space.starts_with("right-anterior-superior"))
        return "right-anterior-superior";
    if (space == "las" || space == "last" || space.starts_with("left-anterior-superior"))
        return "left-anterior-superior";
    for (const std::string_view known :
         {"lps", "left-posterior-superior", "scanner-xyz", "3d-right-handed", "3d-left-handed"}) {
        if (space.empty() || space.starts_with(known)) return "left-posterior-superior";
    }
    fields.reject("space", "a space of the NRRD specification, such as left-posterior-superior");
}

std::size_t space_dimension(const Fields& fields) {
    if (fields.has("space dimension")) return fields.integer("space dimension", 1, 8);
    const std::string space = fields.has("space") ? text::lower(fields.text("space")) : "";
    return space.ends_with("time") || (space.size() == 4 && space.ends_with("st")) ? 4 : 3;
}

/// The first three axes that lie in space are x, y and z. The others are time and channel.
std::vector<FileAxis> read_axes(const Fields& fields) {
    const std::size_t count = fields.integer("dimension", 1, 16);
    const std::vector<std::int64_t> sizes = fields.integers("sizes", count, 1, VolumeInfo::max_side);
    const bool oriented = fields.has("space directions");
    std::vector<std::vector<double>> directions(count);
    if (oriented) directions = vectors(fields, "space directions", count, space_dimension(fields));
    std::vector<std::string_view> kinds(count);
    if (fields.has("kinds")) kinds = text::words(fields.text("kinds"));
    if (kinds.size() != count) fields.reject("kinds", fmt::format("{} words", count));

    std::vector<FileAxis> axes;
    int in_space = 0;
    bool taken[5]{};
    for (std::size_t i = 0; i < count; ++i) {
        FileAxis& axis = axes.emplace_back(FileAxis{sizes[i], std::string(kinds[i]), directions[i]});
        const std::string kind = text::lower(axis.kind);
        const bool general =
            kind.empty() || kind == "domain" || kind == "space" || kind == "???" || kind == "none";
        if (in_space < 3 && kind != "time" && (oriented ? !axis.direction.empty() : general)) {
            axis.role = static_cast<Axis>(in_space++);
            continue;
        }
        const bool series = general || kind == "time" || kind == "list";
        axis.role = (series && !taken[time_axis]) || taken[channel_axis] ? time_axis : channel_axis;
        if (axis.size == 1) continue;
        if (taken[axis.role]) refuse("{} has more axes than x, y, z, time and channel", fields.file());
        taken[axis.role] = true;
    }
    return axes;
}

/// A per-axis number, or NaN.
double number_for(const Fields& fields, std::string_view name, std::size_t axis) {
    return fields.has(name) ? fields.numbers(name, fields.integer("dimension", 1, 16))[axis] : std::nan("");
}

/// The spacing and first position of an axis that has no direction. Either may be NaN.
std::pair<double, double> plain_spacing(const Fields& fields, std::size_t axis, std::int64_t size) {
    const double cell = word_for(fields, "centers", axis) == "node" ? 0 : 1;
    const double least = number_for(fields, "axis mins", axis);
    double spacing = number_for(fields, "spacings", axis);
    if (std::isnan(spacing)) {
        spacing = (number_for(fields, "axis maxs", axis) - least) / (static_cast<double>(size - 1) + cell);
    }
    return {spacing, least + cell * spacing / 2};
}

Geometry read_geometry(const Fields& fields, const std::vector<FileAxis>& axes, const Extent& extent,
                       const ReadOptions& options) {
    Affine affine{};
    std::string units[3];
    bool any = false;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const FileAxis& axis = axes[i];
        if (axis.role > z_axis) continue;
        for (std::size_t row = 0; row < 3 && row < axis.direction.size(); ++row) {
            affine[row][axis.role] = axis.direction[row];
            units[row] = word_for(fields, "space units", row);
        }
        if (axis.direction.empty()) {
            const auto [spacing, first] = plain_spacing(fields, i, axis.size);
            if (!std::isnormal(spacing) && axis.size > 1) return {};
            if (!std::isnormal(spacing)) continue;
            affine[axis.role][axis.role] = spacing;
            affine[axis.role][3] = std::isnan(first) ? 0 : first;
            units[axis.role] = word_for(fields, fields.has("units") ? "units" : "space units",
                                        fields.has("units") ? i : +axis.role);
        }
        any = true;
    }
    if (!any) return {};
    if (fields.has("space origin")) {
        const std::vector<double> origin = vectors(fields, "space origin", 1, space_dimension(fields))[0];
        for (std::size_t row = 0; row < 3 && row < origin.size(); ++row) affine[row][3] = origin[row];
    }
    for (int row = 0; row < 3; ++row) {
        const std::optional<double> factor = millimetres_per(units[row]);
        if (!factor) {
            warn(options.on_warning, "the spacing of {} is ignored: its unit '{}' is not m, cm, mm, um or nm",
                 fields.file(), printable(units[row]));
            return {};
        }
        for (double& value : affine[row]) value *= *factor;
    }
    return checked_geometry(nrrd::flip_space(affine, space_name(fields)), extent, fields.file());
}

double read_time_step(const Fields& fields, const FileAxis& axis, std::size_t place) {
    const bool oriented = axis.direction.size() > 3;
    const double step = oriented ? axis.direction[3] : number_for(fields, "spacings", place);
    const std::string unit = oriented ? word_for(fields, "space units", 3) : word_for(fields, "units", place);
    if (!std::isfinite(step) || step < 0) return 0;
    if (unit == "ms" || unit == "msec") return step / 1e3;
    return unit.empty() || unit == "s" || unit.starts_with("sec") ? step : 0;
}

/// Sets the sizes, and returns the order of the axes.
AxisOrder place_axes(const Fields& fields, const std::vector<FileAxis>& axes, VolumeInfo& info) {
    std::vector<Axis> order;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const FileAxis& axis = axes[i];
        if (axis.size == 1) continue;
        order.push_back(axis.role);
        if (axis.role == time_axis) {
            info.times = axis.size;
            info.time_step = read_time_step(fields, axis, i);
        } else if (axis.role == channel_axis) {
            info.channels = axis.size;
            info.metadata["nrrd.channel kind"] = fmt::format("{} {}", axis.size, axis.kind);
        } else {
            info.extent[axis.role] = axis.size;
        }
    }
    for (const Axis axis : planar) {
        if (std::find(order.begin(), order.end(), axis) == order.end()) order.push_back(axis);
    }
    return {order[0], order[1], order[2], order[3], order[4]};
}

Encoding read_encoding(const Fields& fields) {
    const std::string name = text::lower(fields.text("encoding"));
    if (name == "raw") return Encoding::raw;
    if (name == "gzip" || name == "gz") return Encoding::deflate;
    if (name == "bzip2" || name == "bz2") return Encoding::bzip2;
    if (name == "ascii" || name == "text" || name == "txt") return Encoding::ascii;
    if (name == "hex") return Encoding::hex;
    fields.reject("encoding", "raw, gzip, bzip2, ascii or hex");
}

/// Each of several files holds the first few axes, or an equal share of the last.
void check_file_count(const Fields& fields, const std::vector<FileAxis>& axes, std::int64_t count,
                      std::optional<std::string_view> axes_in_file) {
    const auto all = static_cast<std::int64_t>(axes.size());
    const std::int64_t inner = axes_in_file ? text::to_integer(*axes_in_file).value_or(-1) : all - 1;
    if (inner < 0 || inner > all)
        fields.reject("data file", "followed by a number of axes that the volume has");
    std::int64_t expected = 1;
    for (std::int64_t i = std::min(inner, all - 1); i < all; ++i) expected *= axes[i].size;
    if (count < 1 || (inner == all ? expected % count != 0 : expected != count)) {
        refuse("{} is cut short, or its header is wrong: it names {} data files, and its sizes call for {}",
               fields.file(), count, expected);
    }
}

std::vector<std::string> data_files(const Fields& fields, const std::vector<FileAxis>& axes,
                                    std::vector<std::string> listed) {
    const std::string& value = fields.text("data file");
    const std::vector<std::string_view> words = text::words(value);
    const auto word = [&](std::size_t i) {
        return i < words.size() ? std::optional(words[i]) : std::nullopt;
    };
    if (is_list(fields)) {
        check_file_count(fields, axes, std::ssize(listed), word(1));
        for (std::string& name : listed) name = beside(fields.file(), name);
        return listed;
    }
    if (words.size() < 4 || words[0].find('%') == none) return {beside(fields.file(), value)};
    std::int64_t range[3];  // first, last, step
    for (int i = 0; i < 3; ++i) {
        range[i] = text::to_integer(words[i + 1]).value_or(INT64_MAX);
        if (range[i] > INT32_MAX || range[i] < INT32_MIN || (i == 2 && range[i] == 0)) {
            fields.reject("data file", "a pattern, a first and a last number, and a step");
        }
    }
    const std::int64_t count = (range[1] - range[0]) / range[2] + 1;
    check_file_count(fields, axes, count, word(4));
    return numbered_files(fields.file(), words[0], range[0], range[2], count);
}

/// Passes over `line skip`.
std::uint64_t skip_lines(Input& input, const Fields& fields) {
    const std::int64_t count = fields.has("line skip") ? fields.integer("line skip", 0, INT32_MAX) : 0;
    for (std::int64_t i = 0; i < count; ++i) {
        if (!input.line())
            refuse("{} is cut short: it has fewer than the {} lines to skip", input.name(), count);
    }
    return input.position();
}

Body read_body(Input& header, const Fields& fields, const std::vector<FileAxis>& axes,
               std::vector<std::string> listed, PixelType type) {
    Body body{.encoding = read_encoding(fields), .surplus = Surplus::warn};
    if (size_of(type) > 1 && body.encoding != Encoding::ascii) {
        const std::string endian = text::lower(fields.text("endian"));
        if (endian != "little" && endian != "big") fields.reject("endian", "little or big");
        body.big_endian = endian == "big";
    }
    if (fields.has("data file")) {
        for (const std::string& path : data_files(fields, axes, std::move(listed))) {
            Input data(path == "-" ? "./-" : path);
            body.pieces.push_back({path, skip_lines(data, fields)});
        }
    } else {
        body.pieces.push_back({fields.file(), skip_lines(header, fields)});
    }
    const std::int64_t skip =
        fields.has("byte skip") ? fields.integer("byte skip", -1, VolumeInfo::max_bytes) : 0;
    body.at_end = skip < 0;
    // Compressed bytes are skipped after decoding, and text before.
    const bool compressed = body.encoding == Encoding::deflate || body.encoding == Encoding::bzip2;
    for (Piece& piece : body.pieces)
        (compressed ? piece.skip : piece.offset) += std::max<std::int64_t>(skip, 0);
    return body;
}

}  // namespace

bool is_nrrd(const std::string& path) {
    return first_bytes(path, 6) == "NRRD00";
}

std::shared_ptr<Source> open_nrrd(const std::string& path, const ReadOptions& options) {
    Input input = open_text_header(path);
    VolumeInfo info;
    std::vector<std::string> listed;
    const Fields fields = read_fields(input, info, listed);
    const std::optional<PixelType> type = type_for(nrrd::types, text::lower(fields.text("type")));
    if (!type) fields.reject("type", "an integer type such as uint8 or short, float or double");
    info.type = *type;
    const std::vector<FileAxis> axes = read_axes(fields);
    const AxisOrder order = place_axes(fields, axes, info);
    validate_header(info, path);
    info.geometry = read_geometry(fields, axes, info.extent, options);

    info.metadata["nrrd.space"] = space_name(fields);
    if (fields.has("content"))
        info.metadata["nrrd.content"] = info.metadata["info.description"] = fields.text("content");
    if (fields.has("measurement frame") && space_dimension(fields) == 3) {
        info.metadata["nrrd.measurement frame"] = fields.text("measurement frame");
    }
    if (info.metadata.contains("nrrd.key.Segment0_ID")) info.content = Content::labels;  // from 3D Slicer
    Body body = read_body(input, fields, axes, std::move(listed), info.type);
    return flat_source(path, std::move(info), std::move(body), order, options);
}

}  // namespace volfilter::io::flat
