#include "core/text.hpp"
#include "io/common/flat/common.hpp"
#include "io/common/flat/flat_sink.hpp"
#include "io/common/flat/flat_source.hpp"
#include "io/common/messages.hpp"
#include "io/flat_formats.hpp"

namespace volfilter {

RawLayout RawLayout::parse(std::string_view text) {
    const auto require = [&](bool fine) {
        if (fine) return;
        throw ArgumentError(fmt::format(
            "'{}' is not a raw layout; write it like 256x256x128:uint16 or 256x256x128:int16:be:skip=512",
            text));
    };
    const std::string typed = text::lower(text);
    const std::vector<std::string_view> parts = text::split(typed, ':');
    const std::vector<std::string_view> sides = text::split(parts[0], 'x');
    require(parts.size() >= 2 && (sides.size() == 2 || sides.size() == 3));

    RawLayout layout{{1, 1, 1}, parse_pixel_type(parts[1])};
    for (std::size_t axis = 0; axis < sides.size(); ++axis) {
        const std::optional<std::int64_t> side = text::to_integer(text::trim(sides[axis]));
        require(side.has_value());
        layout.extent[static_cast<int>(axis)] = *side;
    }
    for (std::size_t i = 2; i < parts.size(); ++i) {
        const std::string_view part = text::trim(parts[i]);
        if (part == "be" || part == "le") {
            layout.big_endian = part == "be";
        } else {
            require(part.starts_with("skip="));
            const std::int64_t skip = text::to_integer(part.substr(5)).value_or(-1);
            require(skip >= 0);
            layout.skip = skip;
        }
    }
    VolumeInfo{layout.extent, layout.type}.validate();
    return layout;
}

namespace io::flat {

std::shared_ptr<Source> open_raw(const std::string& path, const ReadOptions& options) {
    if (!options.raw) {
        for (const std::string_view extension : {".mhd", ".nhdr"}) {
            const std::string header = replace_extension(path, has_extension(path, ".gz") ? 7 : 4, extension);
            if (file_exists(header))
                refuse_without("raw", "{} has no header; open {}, or give --raw XxYxZ:TYPE", path, header);
        }
        refuse_without("raw", "{} has no header; give its size and type with --raw XxYxZ:TYPE", path);
    }
    const RawLayout& layout = *options.raw;
    VolumeInfo info{layout.extent, layout.type};
    info.validate();
    if (layout.skip > VolumeInfo::max_bytes) throw ArgumentError("a raw layout can skip at most 2^56 bytes");
    // By name, because voxels may begin with any bytes.
    auto stream = make_decoder(Input(path), has_extension(path, ".gz") ? Encoding::deflate : Encoding::raw);
    Body body = body_after(std::move(stream), path, layout.skip, layout.big_endian);
    body.surplus = Surplus::refuse;
    return flat_source(path, std::move(info), std::move(body), planar, options);
}

std::shared_ptr<Sink> create_raw(const std::string& path, const WriteOptions& options) {
    return flat_sink({path}, options, [=](const VolumeInfo& info) {
        if (info.geometry.spacing_known || info.frames() > 1) {
            const Extent stacked{info.extent.x, info.extent.y, info.extent.z * info.frames()};
            warn(options.on_warning, "{} holds no size, type or geometry; read it with --raw {}:{}", path,
                 to_string(stacked), to_string(info.type));
        }
        return Encoded{.compression = has_extension(path, ".gz") ? Compression::gzip : Compression::none,
                       .big_endian = false};
    });
}

}  // namespace io::flat
}  // namespace volfilter
