#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "io/dicom/dataset/header.hpp"
#include "volfilter/pixel_type.hpp"

namespace volfilter::io::dicom {

enum class Compression { none, rle, jpeg, jpeg_ls, jpeg_2000 };

/// What three samples stand for.
enum class Samples { rgb, ybr_full, ybr_partial };

/// How a file stores its frames.
struct PixelFormat {
    std::int64_t columns = 0;
    std::int64_t rows = 0;
    int samples = 1;
    PixelType type = PixelType::uint16;  ///< once decoded
    int bits_allocated = 16;
    int bits_stored = 16;
    int high_bit = 15;
    bool planar = false;
    Samples colour = Samples::rgb;
    /// Two pixels share their chrominance.
    bool subsampled = false;
    /// The size of the words whose bytes are in reverse order, or 1.
    int swapped = 1;
    Compression compression = Compression::none;

    std::size_t values() const { return columns * rows * samples; }
    std::size_t bytes() const { return values() * size_of(type); }
    /// Of one frame in the file, if it is not compressed.
    std::size_t stored_bits() const { return columns * rows * (subsampled ? 2 : samples) * bits_allocated; }
};

struct PixelFile {
    std::string path;
    PixelFormat format;
    std::int64_t frames = 1;
    std::uint64_t deflated_from = 0;  ///< as in Header
    ByteRange pixels;
};

struct Frame {
    std::shared_ptr<const PixelFile> file;
    std::int64_t number = 0;
    std::vector<ByteRange> fragments;

    const PixelFormat& format() const { return file->format; }
    const std::string& path() const { return file->path; }
    bool is(const Frame& other) const { return file == other.file && number == other.number; }
};

/// Throws if the pixels are of a kind that is not read, or are fewer than the header says.
std::vector<Frame> frames_of(const Header& header);

}  // namespace volfilter::io::dicom
