#include "io/dicom/pixels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "io/common/chunked/chunked_source.hpp"
#include "io/common/gather.hpp"
#include "platform/file.hpp"
#include "volfilter/error.hpp"

namespace volfilter::io::dicom {
namespace {

[[noreturn]] void unsupported(const Header& header, const std::string& what) {
    throw FileError(fmt::format("{} has {}, which volfilter does not read", header.path, what));
}

Compression compression_of(const Header& header) {
    if (header.fragments.empty()) return Compression::none;
    const std::string_view syntax = header.attributes.text(tag::transfer_syntax_uid);
    if (syntax == "1.2.840.10008.1.2.5") return Compression::rle;
    const std::string_view family = "1.2.840.10008.1.2.4.";
    const std::string_view kind = syntax.starts_with(family) ? syntax.substr(family.size()) : "";
    if (kind == "50" || kind == "51" || kind == "57" || kind == "70") return Compression::jpeg;
    if (kind == "80" || kind == "81") return Compression::jpeg_ls;
    if (kind == "90" || kind == "91" || kind == "201" || kind == "202" || kind == "203")
        return Compression::jpeg_2000;
    unsupported(header, fmt::format("the transfer syntax {}", syntax));
}

PixelFormat format_of(const Header& header) {
    const auto integer = [&](const Tag& tag, int otherwise) {
        return static_cast<int>(header.attributes.number(tag, otherwise));
    };
    const std::string_view photometric = header.attributes.text(tag::photometric_interpretation);
    const int bits = integer(tag::bits_allocated, 0);
    PixelFormat format{.columns = integer(tag::columns, 0),
                       .rows = integer(tag::rows, 0),
                       .samples = integer(tag::samples_per_pixel, 1),
                       .bits_stored = integer(tag::bits_stored, bits),
                       .ybr = photometric.starts_with("YBR_FULL"),
                       .big_endian = header.big_endian,
                       .compression = compression_of(header)};
    if (format.columns < 1 || format.rows < 1 || format.bits_stored < 1 || format.bits_stored > bits ||
        (format.samples != 1 && format.samples != 3)) {
        throw FileError(
            fmt::format("{} is damaged: the size or depth of its pixels is impossible", header.path));
    }
    const bool is_float = header.pixel_tag != tag::pixel_data.code;
    if (is_float ? bits != 32 && bits != 64 : bits != 8 && bits != 16 && bits != 32) {
        unsupported(header, fmt::format("{}-bit pixels", bits));
    }
    const char* kind = is_float ? "float" : integer(tag::pixel_representation, 0) == 1 ? "int" : "uint";
    format.type = parse_pixel_type(fmt::format("{}{}", kind, bits));

    const bool native = format.compression == Compression::none;
    format.planar = native && format.samples > 1 && integer(tag::planar_configuration, 0) == 1;
    format.high_bit = std::clamp(native ? integer(tag::high_bit, 0) : 0, format.bits_stored - 1, bits - 1);
    if ((native && photometric.ends_with("_422")) || (format.ybr && (bits != 8 || format.samples != 3))) {
        unsupported(header, fmt::format("{}-bit {} pixels", bits, photometric));
    }
    if (format.big_endian && header.pixels_are_words && bits != 16) {
        unsupported(header, fmt::format("{}-bit pixels in big-endian words", bits));
    }
    return format;
}

/// Old scanners keep overlays in the bits beside the stored ones.
void keep_stored_bits(const PixelFormat& format, std::byte* pixels) {
    visit_type(format.type, [&]<class T>(T) {
        if constexpr (std::is_integral_v<T>) {
            constexpr int bits = 8 * sizeof(T);
            if (format.bits_stored == bits) return;
            const int above = bits - 1 - format.high_bit;
            const int unused = bits - format.bits_stored;
            for (T& value : std::span(reinterpret_cast<T*>(pixels), format.values())) {
                value = static_cast<T>(static_cast<T>(value << above) >> unused);
            }
        }
    });
}

void ybr_to_rgb(std::span<std::uint8_t> pixels) {
    const auto level = [](double value) {
        return static_cast<std::uint8_t>(std::clamp(value + 0.5, 0.0, 255.0));
    };
    for (std::size_t i = 0; i < pixels.size(); i += 3) {
        const double luma = pixels[i];
        const double blue = pixels[i + 1] - 128;
        const double red = pixels[i + 2] - 128;
        pixels[i] = level(luma + 1.402 * red);
        pixels[i + 1] = level(luma - 0.344136 * blue - 0.714136 * red);
        pixels[i + 2] = level(luma + 1.772 * blue);
    }
}

}  // namespace

Frame locate_frame(const Header& header, std::int64_t number) {
    Frame frame{header.path, format_of(header), {}};
    const auto count =
        static_cast<std::size_t>(std::clamp(header.attributes.number(tag::number_of_frames, 1), 1.0, 0x1p31));
    const auto index = static_cast<std::size_t>(number);
    const auto& fragments = header.fragments;
    const auto& starts = header.stream_starts;
    if (fragments.empty() && header.pixels.length / frame.format.bytes() >= count) {
        frame.ranges = {{header.pixels.offset + index * frame.format.bytes(), frame.format.bytes()}};
    } else if (fragments.size() == count) {
        frame.ranges = {fragments[index]};
    } else if (count == 1 && !fragments.empty()) {
        frame.ranges = fragments;
    } else if (starts.size() == count) {
        frame.ranges.assign(fragments.data() + starts[index],
                            fragments.data() + (index + 1 < count ? starts[index + 1] : fragments.size()));
    } else {
        throw FileError(fmt::format("{} is cut short: its pixels do not make up {} frame(s) of {}x{}",
                                    header.path, count, frame.format.columns, frame.format.rows));
    }
    return frame;
}

std::size_t decoding_bytes(const Frame& frame) {
    const PixelFormat& format = frame.format;
    if (format.compression == Compression::none) return format.bytes() * (format.planar ? 2 : 1);
    std::size_t stream = 0;
    for (const ByteRange& range : frame.ranges) stream += range.length;
    // OpenJPEG works on 32-bit planes and a copy of the stream; a JPEG of several scans is buffered whole.
    const std::size_t codec =
        format.compression == Compression::jpeg_2000 ? 8 * format.values() + stream : format.bytes();
    return format.bytes() + stream + codec + (256 << 10);
}

void decode(const Frame& frame, Bytes& pixels) {
    const PixelFormat& format = frame.format;
    const std::size_t size = size_of(format.type);
    const File file = File::open(frame.path);
    pixels.resize(format.bytes());
    if (format.compression == Compression::none) {
        file.read_at(frame.ranges[0].offset, pixels);
        if (format.big_endian) swap_bytes(pixels.data(), format.values(), size);
    } else {
        std::vector<std::uint8_t> stream;
        for (const ByteRange& range : frame.ranges) {
            stream.resize(stream.size() + range.length);
            file.read_at(range.offset, std::as_writable_bytes(std::span(stream).last(range.length)));
        }
        const auto codec = format.compression == Compression::rle       ? decode_rle
                           : format.compression == Compression::jpeg    ? decode_jpeg
                           : format.compression == Compression::jpeg_ls ? decode_jpeg_ls
                                                                        : decode_jpeg_2000;
        if (const std::string reason = codec(stream, format, pixels.data()); !reason.empty()) {
            throw FileError(
                fmt::format("a compressed frame of {} is cut short or damaged: {}", frame.path, reason));
        }
    }
    if (format.planar) {
        const Bytes planes = pixels;
        const std::int64_t count = format.columns * format.rows;
        gather(planes.data(), {count * size, size, 0},
               VoxelSpan::packed(pixels.data(), format.type, {3, count, 1}));
    }
    keep_stored_bits(format, pixels.data());
    if (format.ybr) ybr_to_rgb({reinterpret_cast<std::uint8_t*>(pixels.data()), pixels.size()});
}

}  // namespace volfilter::io::dicom
