#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/text.hpp"
#include "io/common/flat/common.hpp"
#include "io/common/flat/flat_sink.hpp"
#include "io/common/flat/flat_source.hpp"
#include "io/common/meaning_key.hpp"
#include "io/common/messages.hpp"
#include "io/common/selection.hpp"
#include "io/flat_formats.hpp"

namespace volfilter::io::flat {
namespace {

/// Byte offsets in an MRC2014 header. `sizes`, `start` and `axes` go by column, row and section; `samples`,
/// `cell`, `angles` and `origin` by the cell's X, Y and Z.
namespace mrc_at {
constexpr std::size_t sizes = 0, mode = 12, start = 16, samples = 28, cell = 40, angles = 52, axes = 64,
                      least = 76, greatest = 80, mean = 84, space_group = 88, extended_bytes = 92,
                      version = 108, imod_stamp = 152, imod_flags = 156, origin = 196, magic = 208,
                      machine = 212, deviation = 216, label_count = 220, labels = 224, end = 1024;
}

constexpr double mm_per_angstrom = 1e-7;
constexpr double degree = std::numbers::pi / 180;
constexpr std::size_t label_bytes = 80;
constexpr std::size_t most_labels = 10;
constexpr std::int32_t half_mode = 12;
constexpr std::int32_t rgb_mode = 16;
constexpr std::int32_t imod_stamp = 1146047817;

constexpr TypeCode<std::int32_t> modes[]{
    {0, PixelType::int8},   {1, PixelType::int16},           {2, PixelType::float32},
    {6, PixelType::uint16}, {half_mode, PixelType::float32}, {rgb_mode, PixelType::uint8}};

std::int32_t integer(const Record& header, std::size_t offset, int index = 0) {
    return header.get<std::int32_t>(offset + 4 * index);
}

double number(const Record& header, std::size_t offset, int index) {
    return header.get<float>(offset + 4 * index);
}

/// The stamp that should give the order is often wrong, so small numbers decide where they can.
void settle_byte_order(Record& header) {
    const auto plausible = [&](bool big_endian) {
        header.big_endian = big_endian;
        return header.get<std::uint32_t>(mrc_at::mode) < 256 && header.get<std::uint32_t>(mrc_at::axes) <= 3;
    };
    const bool stamped_big = header.bytes[mrc_at::machine] == 0x11;
    if (!plausible(stamped_big)) plausible(!stamped_big);
}

/// Whether IMOD wrote the file, and left this flag clear.
bool lacks_imod_flag(const Record& header, int flag) {
    return integer(header, mrc_at::imod_stamp) == imod_stamp &&
           (integer(header, mrc_at::imod_flags) & flag) == 0;
}

bool follows_mrc2014(const Record& header) {
    return integer(header, mrc_at::version) >= 20140 && integer(header, mrc_at::version) < 21000;
}

/// MRC2014 made mode 0 signed, and many programs do not follow it. IMOD goes by its first flag in its own
/// files, and by the header's range in others.
bool has_unsigned_bytes(const Record& header) {
    if (integer(header, mrc_at::imod_stamp) == imod_stamp) return lacks_imod_flag(header, 1);
    const double least = number(header, mrc_at::least, 0);
    const double greatest = number(header, mrc_at::greatest, 0);
    if (greatest >= 128) return -least <= greatest - 128;
    return least >= 0 && !follows_mrc2014(header);
}

/// Unit vectors along the cell's edges: X along x, and Y in the xy plane.
Affine cell_edges(const Record& header) {
    double cosine[3];
    for (int i = 0; i < 3; ++i) {
        const double angle = number(header, mrc_at::angles, i);
        cosine[i] = angle > 0 && angle < 180 && angle != 90 ? std::cos(angle * degree) : 0;
    }
    const double sine = std::sqrt(1 - cosine[2] * cosine[2]);
    const double zy = (cosine[0] - cosine[1] * cosine[2]) / sine;
    return {{{1, cosine[2], cosine[1], 0},
             {0, sine, zy, 0},
             {0, 0, std::sqrt(1 - cosine[1] * cosine[1] - zy * zy), 0}}};
}

bool has_origin(const Record& header) {
    return std::isnormal(number(header, mrc_at::origin, 0)) ||
           std::isnormal(number(header, mrc_at::origin, 1)) ||
           std::isnormal(number(header, mrc_at::origin, 2));
}

/// Empty if the header gives no cell. Its axes must be a permutation.
std::optional<Affine> affine_of(const Record& header, const Extent& extent) {
    const Affine edges = cell_edges(header);
    Affine affine{};
    for (int axis = 0; axis < 3; ++axis) {
        const int edge = integer(header, mrc_at::axes, axis) - 1;
        const std::int64_t samples = integer(header, mrc_at::samples, edge);
        double spacing =
            number(header, mrc_at::cell, edge) / static_cast<double>(samples > 0 ? samples : extent[axis]);
        if (!(std::isfinite(spacing) && spacing > 0)) {
            if (axis < 2) return std::nullopt;
            spacing = std::hypot(affine[0][0], affine[1][0], affine[2][0]);  // a stack of images has no depth
        }
        for (int row = 0; row < 3; ++row) {
            affine[row][axis] = edges[row][edge] * spacing;
            affine[row][3] += affine[row][axis] * integer(header, mrc_at::start, axis);
        }
    }
    // Before its version 4.7, IMOD gave the way from the first voxel to the world's origin.
    const double sign = lacks_imod_flag(header, 4) && !follows_mrc2014(header) ? -1 : 1;
    for (int row = 0; has_origin(header) && row < 3; ++row)
        affine[row][3] = sign * number(header, mrc_at::origin, row) + 0.0;
    return scaled(affine, mm_per_angstrom);
}

void set_axes(Record& header, const Vec3<int>& edges) {
    for (int axis = 0; axis < 3; ++axis) header.set<std::int32_t>(mrc_at::axes + 4 * axis, edges[axis] + 1);
}

void read_geometry(Record& header, const std::string& path, VolumeInfo& info) {
    const Vec3<int> axes{integer(header, mrc_at::axes, 0), integer(header, mrc_at::axes, 1),
                         integer(header, mrc_at::axes, 2)};
    if (axes == Vec3<int>{}) {
        set_axes(header, {0, 1, 2});
    } else if (!std::ranges::is_permutation(std::array{axes.x, axes.y, axes.z}, std::array{1, 2, 3})) {
        refuse("{} has a bad header: mapc, mapr and maps are {}, {} and {}", path, axes.x, axes.y, axes.z);
    }
    if (const auto affine = affine_of(header, info.extent))
        info.geometry = checked_geometry(*affine, info.extent, path);
    if (!has_origin(header)) info.metadata["mrc.placed by"] = "start";
}

/// Describes the geometry as a cell, if `oblique` with its angles, whose `edges` the index axes run along.
void set_cell(Record& header, const VolumeInfo& info, const Vec3<int>& edges, bool oblique) {
    const Affine unit = info.geometry.with_spacing({1, 1, 1}).affine;
    set_axes(header, edges);
    for (int axis = 0; axis < 3; ++axis) {
        const std::size_t edge = 4 * edges[axis];
        const double length =
            info.geometry.spacing()[axis] * static_cast<double>(info.extent[axis]) / mm_per_angstrom;
        double cosine = 0;  // between the two other axes
        for (int row = 0; oblique && row < 3; ++row)
            cosine += unit[row][(axis + 1) % 3] * unit[row][(axis + 2) % 3];
        header.set<std::int32_t>(mrc_at::samples + edge, info.extent[axis]);
        header.set<float>(mrc_at::cell + edge, info.geometry.spacing_known ? length : 0);
        header.set<float>(mrc_at::angles + edge, std::acos(cosine) / degree);
        header.set<float>(mrc_at::origin + 4 * axis,
                          info.geometry.spacing_known ? unit[axis][3] / mm_per_angstrom : 0);
    }
}

/// Returns whether the header holds the directions of the axes.
bool set_geometry(Record& header, const VolumeInfo& info) {
    const auto describes = [&](const Record& trial) {
        const std::optional<Affine> affine = affine_of(trial, info.extent);
        return affine && same_grid(info.geometry, Geometry::from_affine(*affine), info.extent);
    };
    const std::string letters = info.geometry.orientation();
    Vec3<int> edges;
    for (int axis = 0; axis < 3; ++axis)
        edges[axis] = static_cast<int>(std::string_view("RASLPI").find(letters[axis]) % 3);
    set_cell(header, info, edges, true);
    // A stack of volumes is divided by the samples along Z.
    if (!describes(header) || (info.times > 1 && edges.z != 2)) {
        set_cell(header, info, {0, 1, 2}, false);
        return !info.geometry.spacing_known;
    }
    if (metadata_value(info, "mrc.placed by") != "start") return true;
    // Crystallographic programs read the first voxel's index, and not the origin.
    Record indexed = header;
    const Affine to_voxels = inverse(info.geometry.affine).value_or(Affine{});
    for (int axis = 0; axis < 3; ++axis) {
        indexed.set<float>(mrc_at::origin + 4 * axis, 0);
        indexed.set<std::int32_t>(mrc_at::start + 4 * axis, std::lround(-to_voxels[axis][3]));
    }
    if (describes(indexed)) header = indexed;
    return true;
}

/// The labels are free text, but for those that hold our key.
void read_labels(const Record& header, VolumeInfo& info) {
    const std::size_t count = std::clamp<std::int32_t>(integer(header, mrc_at::label_count), 0, most_labels);
    std::string key;
    std::string others;
    for (std::size_t i = 0; i < count; ++i) {
        const std::string label = header.bytes.substr(mrc_at::labels + i * label_bytes, label_bytes);
        const std::string_view line = text::trim(up_to_zero(label));
        if (is_meaning_key(line)) {
            key = line;
        } else if (!continue_key(key, line)) {
            if (others.empty()) info.metadata["info.description"] = line;
            others += label;
        }
    }
    if (!others.empty()) info.metadata["mrc.labels"] = others;
    apply_meaning_key(key, info);
}

void set_labels(Record& header, const VolumeInfo& stored, bool holds_axes, const std::string& path,
                const WriteOptions& options) {
    std::string labels(metadata_value(stored, "mrc.labels").substr(0, most_labels * label_bytes));
    const std::size_t taken = (labels.size() + label_bytes - 1) / label_bytes;
    // Content and axes count for more than the last lines of a long history.
    const std::size_t room = std::max<std::size_t>(most_labels - taken, 3) * (label_bytes - 2);
    const auto key_for = holds_axes ? meaning_key : meaning_key_with_axes;
    const std::string key = key_for(stored, room);
    warn_of_cut_key(key, key_for(stored, std::string::npos), path, options);
    const std::vector<std::string> lines = key_in_lines(key, label_bytes);
    labels.resize(std::min(taken, most_labels - lines.size()) * label_bytes, ' ');
    for (const std::string& line : lines) labels += fmt::format("{:<{}}", line, label_bytes);
    labels.copy(&header.bytes[mrc_at::labels], labels.size());
    header.set<std::int32_t>(mrc_at::label_count, labels.size() / label_bytes);
}

PixelType mrc_type(PixelType type) {
    if (type == PixelType::uint8) return PixelType::uint16;  // mode 0 is signed
    return size_of(type) <= 2 ? type : PixelType::float32;
}

/// MRC2014 marks a mean below the range, and a range that is reversed, as not determined.
void set_range(Record& header, float least, float greatest) {
    header.set(mrc_at::least, least);
    header.set(mrc_at::greatest, greatest);
    header.set(mrc_at::mean, std::nextafter(std::min(least, greatest), std::numeric_limits<float>::lowest()));
}

Encoded encode_mrc(const VolumeInfo& info, const std::string& path, const WriteOptions& options) {
    if (info.channels > 1) refuse("{} cannot hold channels; pick one with --channel, or write NIfTI", path);
    if (info.extent.z * info.times > INT32_MAX)
        refuse("{} cannot hold more than 2^31 slices; write NIfTI", path);
    warn_of_lost_metadata(info, "mrc.", path, options);
    const PixelType type = mrc_type(info.type);
    if (type != info.type)
        warn(options.on_warning, "{} holds {} as {}", path, to_string(info.type), to_string(type));
    if (info.times > 1 && info.time_step > 0) warn(options.on_warning, "{} cannot hold the time step", path);

    Record header{std::string(mrc_at::end, '\0'), false};
    for (int axis = 0; axis < 3; ++axis) {
        header.set<std::int32_t>(mrc_at::sizes + 4 * axis, info.extent[axis] * (axis == 2 ? info.times : 1));
    }
    header.set(mrc_at::mode, code_for(modes, type));
    const bool holds_axes = set_geometry(header, info);
    if (!holds_axes) {
        warn(options.on_warning,
             "{} has no place for a rotation or flip (the volume is {}), so only volfilter will see it", path,
             info.geometry.orientation());
    }
    const bool images =
        has_extension(path, ".mrcs") && info.times == 1 && integer(header, mrc_at::axes, 2) == 3;
    header.set<std::int32_t>(mrc_at::space_group, images ? 0 : info.times > 1 ? 401 : 1);
    if (images) {
        header.set<float>(mrc_at::cell + 8,
                          number(header, mrc_at::cell, 2) / static_cast<double>(info.extent.z));
        header.set<std::int32_t>(mrc_at::samples + 8, 1);
    }
    header.set<std::int32_t>(mrc_at::version, 20141);
    header.bytes.replace(mrc_at::magic, 6, "MAP DD");  // "DD" begins the little-endian stamp
    set_range(header, 0, -1);
    header.set<float>(mrc_at::deviation, -1);
    VolumeInfo stored = info;
    stored.type = type;
    set_labels(header, stored, holds_axes, path, options);

    const bool zipped = has_extension(path, ".gz");
    const auto amend = [](std::string& bytes, const Summary& summary) {
        Record amended{bytes, false};
        if (std::isfinite(summary.least) && std::isfinite(summary.greatest))
            set_range(amended, summary.least, summary.greatest);
        bytes = amended.bytes;
    };
    return {.header = header.bytes,
            .compression = zipped ? Compression::gzip : Compression::none,
            .compresses_header = zipped,
            .big_endian = false,
            .stored_type = type,
            .needs_range = !zipped,
            .amend = amend};
}

}  // namespace

bool is_mrc(const std::string& path) {
    const std::string start = first_bytes(path, mrc_at::machine);
    return start.size() == mrc_at::machine && start.ends_with("MAP ");
}

std::shared_ptr<Source> open_mrc(const std::string& path, const ReadOptions& options) {
    std::unique_ptr<Decoder> stream = open_unpacked(path);
    Record header{stream->read_string(mrc_at::end)};
    settle_byte_order(header);
    const std::int32_t mode = integer(header, mrc_at::mode);
    const std::optional<PixelType> type = type_for(modes, mode);
    if (!type || integer(header, mrc_at::extended_bytes) < 0) {
        refuse("{} is not MRC in a mode that volfilter reads (0, 1, 2, 6, 12 or 16): its mode is {}", path,
               mode);
    }
    VolumeInfo info{{integer(header, mrc_at::sizes, 0), integer(header, mrc_at::sizes, 1),
                     integer(header, mrc_at::sizes, 2)},
                    *type};
    if (mode == 0 && has_unsigned_bytes(header)) info.type = PixelType::uint8;
    if (mode == rgb_mode) {
        info.channels = 3;
        info.content = Content::colour;
    }
    validate_header(info, path);
    const std::int32_t group = integer(header, mrc_at::space_group);
    const std::int32_t depth = integer(header, mrc_at::samples, 2);
    if (group > 400 && group <= 630 && depth > 0 && info.extent.z % depth == 0) {
        info.times = info.extent.z / depth;
        info.extent.z = depth;
    }
    read_geometry(header, path, info);
    read_labels(header, info);

    const std::uint64_t offset = mrc_at::end + integer(header, mrc_at::extended_bytes);
    Body body = body_after(std::move(stream), path, offset, header.big_endian);
    body.surplus = Surplus::suspect;
    if (mode == half_mode) {
        if (body.encoding != Encoding::raw || header.big_endian) {
            refuse("{} holds float16, which volfilter reads only unzipped and little-endian", path);
        }
        body = {.pieces = {{path, offset}}, .encoding = Encoding::half};
    }
    return flat_source(path, std::move(info), std::move(body), interleaved, options);
}

std::shared_ptr<Sink> create_mrc(const std::string& path, const WriteOptions& options) {
    return flat_sink({path}, options,
                     [=](const VolumeInfo& info) { return encode_mrc(info, path, options); });
}

}  // namespace volfilter::io::flat
