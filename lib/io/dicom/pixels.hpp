#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/common/chunked/bytes.hpp"
#include "io/dicom/file.hpp"
#include "volfilter/pixel_type.hpp"

namespace volfilter::io::dicom {

enum class Compression { none, rle, jpeg, jpeg_ls, jpeg_2000 };

/// How a file stores its frames.
struct PixelFormat {
    std::int64_t columns = 0;
    std::int64_t rows = 0;
    int samples = 1;
    PixelType type = PixelType::uint16;
    int bits_stored = 16;
    int high_bit = 15;
    bool planar = false;
    bool ybr = false;
    bool big_endian = false;
    Compression compression = Compression::none;

    std::size_t values() const { return columns * rows * samples; }
    std::size_t bytes() const { return values() * size_of(type); }
};

struct Frame {
    std::string path;
    PixelFormat format;
    std::vector<ByteRange> ranges;
};

/// Throws if the pixels are of a kind that is not read, or are fewer than the header says.
Frame locate_frame(const Header& header, std::int64_t number);

/// The most that `decode` holds, its result included.
std::size_t decoding_bytes(const Frame& frame);

/// Stored values with their unused bits cleared; colour as interleaved RGB.
void decode(const Frame& frame, Bytes& pixels);

/// The codecs fill `pixels` with interleaved samples of the format's type. They return the reason for a
/// failure, or nothing.
using Stream = std::span<const std::uint8_t>;
std::string decode_rle(Stream stream, const PixelFormat& format, std::byte* pixels);
std::string decode_jpeg_ls(Stream stream, const PixelFormat& format, std::byte* pixels);
std::string decode_jpeg_2000(Stream stream, const PixelFormat& format, std::byte* pixels);
std::string decode_jpeg(Stream stream, const PixelFormat& format, std::byte* pixels);
std::string decode_jpeg_8(Stream stream, const PixelFormat& format, std::byte* pixels);
std::string decode_jpeg_12(Stream stream, const PixelFormat& format, std::byte* pixels);
std::string decode_jpeg_16(Stream stream, const PixelFormat& format, std::byte* pixels);

inline constexpr const char* wrong_size = "its size is not the one that the header gives";

}  // namespace volfilter::io::dicom
