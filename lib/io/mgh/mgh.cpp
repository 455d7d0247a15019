#include <cmath>

#include "io/common/flat/common.hpp"
#include "io/common/flat/flat_sink.hpp"
#include "io/common/flat/flat_source.hpp"
#include "io/common/messages.hpp"
#include "io/common/selection.hpp"
#include "io/flat_formats.hpp"
#include "io/mgh/footer.hpp"

namespace volfilter::io::flat {
namespace {

/// Byte offsets in the header, which is big-endian.
namespace mgh_at {
constexpr std::size_t version = 0, sizes = 4, frames = 16, type = 20, has_geometry = 28, spacing = 30,
                      directions = 42, centre = 78, voxels = 284;
}

constexpr TypeCode<std::int32_t> mgh_types[]{{0, PixelType::uint8},
                                             {1, PixelType::int32},
                                             {3, PixelType::float32},
                                             {4, PixelType::int16},
                                             {10, PixelType::uint16}};

/// The voxel whose position the header gives.
Vec3<double> centre_of(const Extent& extent) {
    return {static_cast<double>(extent.x) / 2, static_cast<double>(extent.y) / 2,
            static_cast<double>(extent.z) / 2};
}

Geometry read_geometry(const Record& header, const Extent& extent, const std::string& name) {
    if (header.get<std::int16_t>(mgh_at::has_geometry) <= 0) return {};
    Affine affine{};
    for (int row = 0; row < 3; ++row) {
        affine[row][3] = header.get<float>(mgh_at::centre + 4 * row);
        for (int axis = 0; axis < 3; ++axis) {
            const double direction = header.get<float>(mgh_at::directions + 12 * axis + 4 * row);
            affine[row][axis] = direction * header.get<float>(mgh_at::spacing + 4 * axis);
            affine[row][3] -= affine[row][axis] * centre_of(extent)[axis];
        }
    }
    return checked_geometry(affine, extent, name);
}

/// The four types that every MGH reader knows.
PixelType mgh_type(PixelType type) {
    if (type == PixelType::uint8 || type == PixelType::int16) return type;
    if (type == PixelType::int8) return PixelType::int16;
    return is_integer(type) ? PixelType::int32 : PixelType::float32;
}

Encoded encode_mgh(const VolumeInfo& info, const std::string& path, const WriteOptions& options) {
    if (info.channels > 1 && info.times > 1)
        refuse("{} cannot hold both channels and time points; pick with --channel or --time", path);
    warn_of_lost_metadata(info, "mgh.", path, options);
    const PixelType type = mgh_type(info.type);
    if (type != info.type)
        warn(options.on_warning, "{} holds {} as {}", path, to_string(info.type), to_string(type));

    Record header{std::string(mgh_at::voxels, '\0'), true};
    header.set<std::int32_t>(mgh_at::version, 1);
    header.set<std::int32_t>(mgh_at::frames, info.frames());
    header.set(mgh_at::type, code_for(mgh_types, type));
    header.set<std::int16_t>(mgh_at::has_geometry, info.geometry.spacing_known ? 1 : 0);
    const Affine unit = info.geometry.with_spacing({1, 1, 1}).affine;
    for (int axis = 0; axis < 3; ++axis) {
        header.set<std::int32_t>(mgh_at::sizes + 4 * axis, info.extent[axis]);
        header.set<float>(mgh_at::spacing + 4 * axis, info.geometry.spacing()[axis]);
        header.set<float>(mgh_at::centre + 4 * axis, info.geometry.to_world(centre_of(info.extent))[axis]);
        for (int row = 0; row < 3; ++row)
            header.set<float>(mgh_at::directions + 12 * axis + 4 * row, unit[row][axis]);
    }
    VolumeInfo stored = info;
    stored.type = type;
    const bool zipped = !has_extension(path, ".mgh");
    return {.header = header.bytes,
            .footer = mgh::footer_for(stored),
            .compression = zipped ? Compression::gzip : Compression::none,
            .compresses_header = zipped,
            .big_endian = true,
            .stored_type = type};
}

}  // namespace

std::shared_ptr<Source> open_mgh(const std::string& path, const ReadOptions& options) {
    std::unique_ptr<Decoder> stream = open_unpacked(path);
    const Record header{stream->read_string(mgh_at::voxels), true};
    // Newer versions of FreeSurfer keep an intent in the upper bytes, which is 1 for labels.
    if ((header.get<std::uint32_t>(mgh_at::version) & 0xff) != 1)
        refuse("{} is not MGH: its version is not 1", path);
    const std::optional<PixelType> type = type_for(mgh_types, header.get<std::int32_t>(mgh_at::type));
    if (!type)
        refuse("{} holds MGH type {}; volfilter reads 0, 1, 3, 4 and 10", path,
               header.get<std::int32_t>(mgh_at::type));

    VolumeInfo info{.type = *type, .times = header.get<std::int32_t>(mgh_at::frames)};
    for (int axis = 0; axis < 3; ++axis)
        info.extent[axis] = header.get<std::int32_t>(mgh_at::sizes + 4 * axis);
    validate_header(info, path);
    info.geometry = read_geometry(header, info.extent, path);
    if (header.get<std::uint32_t>(mgh_at::version) >> 8 == 1) info.content = Content::labels;
    const std::uint64_t end = mgh_at::voxels + info.bytes();
    const std::optional<std::uint64_t> size = stream->input().size();
    if (size && stream->encoding() != Encoding::raw) {
        // The only way to the footer of a compressed file leads through every voxel.
        const std::unique_ptr<Decoder> ahead = make_decoder({stream->input().file(), 0}, stream->encoding());
        ahead->skip_to(end);
        mgh::read_footer(*ahead, info);
    } else if (size && *size > end) {
        mgh::read_footer(*make_decoder({stream->input().file(), end}, Encoding::raw), info);
    }
    return flat_source(path, std::move(info), body_after(std::move(stream), path, mgh_at::voxels, true),
                       planar, options);
}

std::shared_ptr<Sink> create_mgh(const std::string& path, const WriteOptions& options) {
    return flat_sink({path}, options,
                     [=](const VolumeInfo& info) { return encode_mgh(info, path, options); });
}

}  // namespace volfilter::io::flat
