#include <algorithm>
#include <cmath>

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

constexpr std::string_view key_prefix = "meta.key.";

/// Older versions of MetaIO read no more than 500 bytes of a value.
constexpr std::size_t longest_value = 480;

// MET_LONG has four bytes on every system.
constexpr TypeCode<std::string_view> metaimage_types[]{
    {"MET_UCHAR", PixelType::uint8},     {"MET_CHAR", PixelType::int8},
    {"MET_USHORT", PixelType::uint16},   {"MET_SHORT", PixelType::int16},
    {"MET_UINT", PixelType::uint32},     {"MET_INT", PixelType::int32},
    {"MET_ULONG", PixelType::uint32},    {"MET_LONG", PixelType::int32},
    {"MET_FLOAT", PixelType::float32},   {"MET_ULONG_LONG", PixelType::uint64},
    {"MET_LONG_LONG", PixelType::int64}, {"MET_DOUBLE", PixelType::float64}};

/// Whether a field describes the voxels or their grid, so that it must not be carried to an output.
bool is_structural(std::string_view name) {
    constexpr std::string_view names =
        " objecttype objectsubtype transformtype ndims dimsize headersize binarydata binarydatabyteordermsb "
        "elementbyteordermsb compresseddata compresseddatasize offset position origin transformmatrix "
        "rotation orientation centerofrotation anatomicalorientation distanceunits elementspacing "
        "elementsize elementmin elementmax elementnumberofchannels elementnbits elementtype elementdatafile "
        "sequenceid ";
    const std::string lower = text::lower(name);
    return names.find(" " + lower + " ") != none || lower.starts_with("itk_");
}

/// The name of a line of our own key.
std::string own_key_name(std::size_t line) {
    return line == 0 ? std::string(meaning_key_name) : fmt::format("{}_{}", meaning_key_name, line);
}

void read_own_key(VolumeInfo& info) {
    std::string key;
    for (std::size_t line = 0;; ++line) {
        const auto entry = info.metadata.extract(std::string(key_prefix) + own_key_name(line));
        if (entry && line == 0) key = entry.mapped();
        if (!entry || (line > 0 && !continue_key(key, entry.mapped()))) break;
    }
    apply_meaning_key(key, info);
}

bool lists_files(const Fields& fields) {
    if (!fields.has("ElementDataFile")) return false;
    const std::vector<std::string_view> words = text::words(fields.text("ElementDataFile"));
    return !words.empty() && words[0] == "LIST";
}

bool is_local(const Fields& fields) {
    return fields.has("ElementDataFile") && text::lower(fields.text("ElementDataFile")) == "local";
}

/// Leaves the input at the first byte after the header.
Fields read_metaimage_fields(Input& input, VolumeInfo& info, std::vector<std::string>& listed) {
    Fields fields(input.name());
    while (!is_local(fields)) {
        const std::optional<std::string> line = input.line();
        if (!line) break;
        const std::string_view content = text::trim(*line);
        if (content.empty() || content.starts_with('#') || content.starts_with("//")) continue;
        const std::size_t sign = content.find(content.find('=') != none ? '=' : ':');
        if (lists_files(fields)) {
            listed.emplace_back(content);
        } else if (sign != none && is_structural(text::trim(content.substr(0, sign)))) {
            fields.add(text::trim(content.substr(0, sign)), content.substr(sign + 1));
        } else if (sign != none && content.find('\0') == none) {
            info.metadata[fmt::format("{}{}", key_prefix, text::trim(content.substr(0, sign)))] =
                text::trim(content.substr(sign + 1));
        } else if (!input.peek().empty() && !fields.has("ElementDataFile")) {
            refuse("{} has a bad header: the line '{}' is not 'Field = value'", input.name(),
                   printable(content));
        }
    }
    static_cast<void>(fields.text("ElementDataFile"));  // it comes last, so a header that is cut lacks it
    return fields;
}

/// The first of a field's names that the header uses, or nothing.
std::string_view synonym(const Fields& fields, std::initializer_list<std::string_view> names) {
    const auto* found = std::find_if(names.begin(), names.end(), [&](auto name) { return fields.has(name); });
    return found == names.end() ? std::string_view() : *found;
}

bool flag(const Fields& fields, std::string_view name, bool otherwise) {
    if (!fields.has(name)) return otherwise;
    const std::string value = text::lower(fields.text(name));
    if (value == "true" || value == "t" || value == "1") return true;
    if (value == "false" || value == "f" || value == "0") return false;
    fields.reject(name, "True or False");
}

PixelType read_type(const Fields& fields) {
    std::string name = text::lower(fields.text("ElementType"));
    if (name.ends_with("_array")) name.resize(name.size() - 6);
    for (const auto& [code, type] : metaimage_types) {
        if (text::lower(code) == name) return type;
    }
    fields.reject("ElementType", "a type such as MET_UCHAR, MET_SHORT or MET_FLOAT");
}

void read_geometry(const Fields& fields, std::size_t axes, VolumeInfo& info) {
    const std::string_view spacing_name = synonym(fields, {"ElementSpacing", "ElementSize"});
    const std::string_view origin_name = synonym(fields, {"Offset", "Position", "Origin"});
    const std::string_view matrix_name = synonym(fields, {"TransformMatrix", "Rotation", "Orientation"});
    if (spacing_name.empty() && origin_name.empty() && matrix_name.empty()) return;
    // Images often have a third spacing, which MetaIO passes over.
    const auto numbers = [&](std::string_view name, double otherwise) {
        return name.empty() ? std::vector<double>(axes, otherwise) : fields.first_numbers(name, axes);
    };
    const std::vector<double> spacing = numbers(spacing_name, 1);
    const std::vector<double> origin = numbers(origin_name, 0);
    const std::vector<double> matrix =  // one axis after another
        matrix_name.empty() ? std::vector<double>(axes * axes) : fields.numbers(matrix_name, axes * axes);
    const bool oriented = std::any_of(matrix.begin(), matrix.end(), [](double value) { return value != 0; });

    Affine affine{};
    const std::size_t in_space = std::min<std::size_t>(axes, 3);
    for (std::size_t row = 0; row < in_space; ++row) {
        affine[row][3] = origin[row];
        for (std::size_t axis = 0; axis < in_space; ++axis) {
            affine[row][axis] = spacing[axis] * (oriented ? matrix[axis * axes + row] : row == axis ? 1 : 0);
        }
    }
    const std::string unit = fields.has("DistanceUnits") ? text::lower(fields.text("DistanceUnits")) : "mm";
    affine = scaled(flip_lps(affine), unit == "um" ? 1e-3 : unit == "cm" ? 10 : 1);
    info.geometry = checked_geometry(affine, info.extent, fields.file());
    info.geometry.spacing_known = !spacing_name.empty();
    if (axes > 3 && !spacing_name.empty() && std::isfinite(spacing[3]))
        info.time_step = std::max(spacing[3], 0.0);
}

std::vector<std::string> data_files(const Fields& fields, const std::vector<std::int64_t>& sizes,
                                    std::vector<std::string> listed, const ReadOptions& options) {
    const std::string& value = fields.text("ElementDataFile");
    std::vector<std::string_view> words = text::words(value);
    const auto require_count = [&](std::int64_t count, std::int64_t expected) {
        if (count >= expected) return;
        refuse("{} is cut short, or its header is wrong: it names {} data files, and DimSize calls for {}",
               fields.file(), count, expected);
    };
    if (lists_files(fields)) {
        // "LIST 2D" gives the axes in each file. The default is all but the last.
        std::int64_t inner = words.size() > 1 ? text::to_integer(words[1].substr(0, 1)).value_or(0) : 0;
        if (inner < 1 || inner > std::ssize(sizes)) inner = std::ssize(sizes) - 1;
        std::int64_t expected = 1;
        for (std::size_t axis = inner; axis < sizes.size(); ++axis) expected *= sizes[axis];
        require_count(std::ssize(listed), expected);
        listed.resize(expected);
        for (std::string& name : listed) name = beside(fields.file(), name, options);
        return listed;
    }
    if (value.find('%') == none) return {beside(fields.file(), value, options)};

    // A pattern, which may hold spaces, and up to three numbers: first, last and step.
    std::vector<std::int64_t> range;
    while (words.size() > 1 && range.size() < 3) {
        const std::optional<std::int64_t> number = text::to_integer(words.back());
        if (!number || *number > INT32_MAX || *number < INT32_MIN) break;
        range.insert(range.begin(), *number);
        words.pop_back();
    }
    const std::string_view pattern(value.data(), words.back().data() + words.back().size());
    const std::int64_t count = sizes.back();
    const std::int64_t first = range.empty() ? 1 : range[0];
    std::int64_t step = range.size() == 3 ? range[2] : range.size() == 2 ? (range[1] - first) / count : 1;
    if (step == 0) step = 1;
    if (range.size() > 1) require_count((range[1] - first) / step + 1, count);
    return numbered_files(fields.file(), pattern, first, step, count, options);
}

Body read_body(const Input& header, const Fields& fields, const std::vector<std::int64_t>& sizes,
               std::vector<std::string> listed, const ReadOptions& options) {
    Body body;
    body.encoding = !flag(fields, "BinaryData", true)       ? Encoding::ascii
                    : flag(fields, "CompressedData", false) ? Encoding::deflate
                                                            : Encoding::raw;
    body.big_endian = flag(fields, "BinaryDataByteOrderMSB", flag(fields, "ElementByteOrderMSB", false));
    const std::int64_t skip =
        fields.has("HeaderSize") ? fields.integer("HeaderSize", -1, VolumeInfo::max_bytes) : 0;
    // A header that skips bytes may describe one part of another format's file.
    body.surplus = skip > 0 ? Surplus::warn : Surplus::suspect;
    body.at_end = skip < 0 && body.encoding == Encoding::raw;
    const std::uint64_t offset = std::max<std::int64_t>(skip, 0);  // from the start of the file
    if (is_local(fields)) {
        body.pieces.push_back({fields.file(), skip > 0 ? offset : header.position()});
    } else {
        for (std::string& path : data_files(fields, sizes, std::move(listed), options))
            body.pieces.push_back({std::move(path), offset});
    }
    if (body.encoding == Encoding::deflate && body.pieces.size() == 1 && fields.has("CompressedDataSize")) {
        const Piece& piece = body.pieces[0];
        const std::uint64_t needed =
            piece.offset + fields.integer("CompressedDataSize", 0, VolumeInfo::max_bytes);
        const std::uint64_t size = Input(piece.path == "-" ? "./-" : piece.path).size().value_or(0);
        if (size < needed)
            refuse("{} is cut short: it has {} bytes, and its header calls for {}", piece.path, size, needed);
    }
    return body;
}

std::string geometry_lines(const VolumeInfo& info) {
    if (!info.geometry.spacing_known) return {};
    const bool timed = info.times > 1;
    const Vec3<double> spacing = info.geometry.spacing();
    const Affine unit = flip_lps(info.geometry.with_spacing({1, 1, 1}).affine);
    const char* zero = timed ? " 0" : "";
    return fmt::format("TransformMatrix = {1}{0} {2}{0} {3}{0}{4}\nOffset = {5}{0}\n", zero,
                       column_text(unit, 0, " "), column_text(unit, 1, " "), column_text(unit, 2, " "),
                       timed ? " 0 0 0 1" : "", column_text(unit, 3, " ")) +
           fmt::format("ElementSpacing = {} {} {}{}\n", spacing.x, spacing.y, spacing.z,
                       timed ? fmt::format(" {}", info.time_step > 0 ? info.time_step : 1) : "");
}

/// MetaImage has no escapes, so line breaks become spaces.
std::string metaimage_key_lines(const VolumeInfo& info, const std::string& path,
                                const WriteOptions& options) {
    std::string lines;
    const std::vector<std::string> own = key_in_lines(meaning_key(info), longest_value);
    for (std::size_t i = 0; i < own.size(); ++i) lines += fmt::format("{} = {}\n", own_key_name(i), own[i]);
    const bool unknown_holds = unknown_metadata_holds(info);
    for (const auto& [name, value] : info.metadata) {
        if (!name.starts_with(key_prefix)) continue;
        const std::string_view key = text::trim(std::string_view(name).substr(key_prefix.size()));
        if (!key_holds(key, unknown_holds) || key.starts_with(meaning_key_name)) continue;
        if (key.empty() || is_structural(key) || key.find_first_of("=:#") != none ||
            printable(key, 200) != key) {
            warn(options.on_warning, "{} cannot hold a key named '{}'; it is left out", path, printable(key));
        } else if (!text::trim(value).empty()) {  // MetaIO would take the next line for the value
            std::string line = fmt::format("{} = {}", key, value);
            std::replace_if(
                line.begin(), line.end(), [](unsigned char c) { return c < ' '; }, ' ');
            lines += line + '\n';
        }
    }
    return lines;
}

Encoded encode_metaimage(const VolumeInfo& info, const Destination& destination,
                         const WriteOptions& options) {
    warn_of_lost_metadata(info, "meta.", destination.path, options);
    Encoded encoded{.compression = options.compress ? Compression::zlib : Compression::none,
                    .interleaves = true};
    std::string& header = encoded.header;
    header = fmt::format("ObjectType = Image\nNDims = {}", info.times > 1 ? 4 : 3);
    const std::size_t padding_place = header.size();
    header += fmt::format("\nBinaryData = True\nBinaryDataByteOrderMSB = {}\nCompressedData = {}\n",
                          host_is_big_endian ? "True" : "False", options.compress ? "True" : "False");
    if (options.compress) {
        constexpr std::string_view field = "CompressedDataSize = ";
        header += fmt::format("{}{:<20}\n", field, 0);
        encoded.amend = [field](std::string& text, const Summary& summary) {
            text.replace(text.find(field) + field.size(), 20,
                         fmt::format("{:<20}", summary.compressed_bytes));
        };
    }
    header += geometry_lines(info) + metaimage_key_lines(info, destination.path, options);
    header += fmt::format("DimSize = {} {} {}{}\n", info.extent.x, info.extent.y, info.extent.z,
                          info.times > 1 ? fmt::format(" {}", info.times) : "");
    if (info.channels > 1) header += fmt::format("ElementNumberOfChannels = {}\n", info.channels);
    const bool local = destination.data_path.empty();
    header += fmt::format("ElementType = {}\nElementDataFile = {}\n", code_for(metaimage_types, info.type),
                          local ? "LOCAL" : data_file_name(destination));
    if (local) pad_header(header, padding_place);
    return encoded;
}

}  // namespace

bool is_metaimage(const std::string& path) {
    const std::string start = first_bytes(path, 16);
    return start.starts_with("ObjectType =") || start.starts_with("NDims =");
}

std::shared_ptr<Source> open_metaimage(const std::string& path, const ReadOptions& options) {
    Input input = open_text_header(path);
    VolumeInfo info;
    std::vector<std::string> listed;
    const Fields fields = read_metaimage_fields(input, info, listed);
    if (fields.has("ObjectType") && text::lower(fields.text("ObjectType")) != "image")
        fields.reject("ObjectType", "Image");
    const std::size_t axes = fields.integer("NDims", 1, 4);
    const std::vector<std::int64_t> sizes = fields.integers("DimSize", axes, 1, VolumeInfo::max_side);
    for (std::size_t axis = 0; axis < axes; ++axis)
        (axis < 3 ? info.extent[static_cast<int>(axis)] : info.times) = sizes[axis];
    if (fields.has("ElementNumberOfChannels"))
        info.channels = fields.integer("ElementNumberOfChannels", 1, VolumeInfo::max_side);
    info.type = read_type(fields);
    validate_header(info, path);
    read_geometry(fields, axes, info);
    if (axes >= 3 && info.extent.z == 1) info.metadata["world.deep"];
    read_own_key(info);
    Body body = read_body(input, fields, sizes, std::move(listed), options);
    return flat_source(path, std::move(info), std::move(body), interleaved, options);
}

std::shared_ptr<Sink> create_metaimage(const std::string& path, const WriteOptions& options) {
    const Destination destination = has_extension(path, ".mhd")
                                        ? detached(path, 4, options.compress ? ".zraw" : ".raw")
                                        : Destination{path};
    return flat_sink(destination, options,
                     [=](const VolumeInfo& info) { return encode_metaimage(info, destination, options); });
}

}  // namespace volfilter::io::flat
