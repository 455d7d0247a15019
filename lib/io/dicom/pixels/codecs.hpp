#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "io/dicom/pixels/frame.hpp"

/// The codecs fill `pixels` with interleaved samples of the format's type. They return the reason for a
/// failure, or nothing.
namespace volfilter::io::dicom {

using Stream = std::span<const std::uint8_t>;

std::string decode_rle(Stream stream, const PixelFormat& format, std::byte* pixels);
std::string decode_jpeg_ls(Stream stream, const PixelFormat& format, std::byte* pixels);
std::string decode_jpeg_2000(Stream stream, const PixelFormat& format, std::byte* pixels);
std::string decode_jpeg(Stream stream, const PixelFormat& format, std::byte* pixels);
std::string decode_jpeg_8(Stream stream, const PixelFormat& format, std::byte* pixels);
std::string decode_jpeg_12(Stream stream, const PixelFormat& format, std::byte* pixels);
std::string decode_jpeg_16(Stream stream, const PixelFormat& format, std::byte* pixels);

/// What the markers of a lossy JPEG stream say of its samples, if anything. Headers often say otherwise.
std::optional<Samples> samples_of_jpeg(Stream stream);

inline constexpr const char* wrong_size = "its size is not the one that the header gives";

}  // namespace volfilter::io::dicom
