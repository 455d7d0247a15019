#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/dicom/dataset/attributes.hpp"

namespace volfilter::io::dicom {

struct ByteRange {
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
};

/// What a file says, and where its pixels lie.
struct Header {
    std::string path;
    /// With what the frames share merged in.
    std::shared_ptr<Attributes> attributes = std::make_shared<Attributes>();
    /// The functional groups of each frame, merged. They inherit from `attributes`.
    std::vector<Attributes> frames;
    bool big_endian = false;
    /// Where the deflated part begins, if there is one. Offsets past it count inflated bytes.
    std::uint64_t deflated_from = 0;
    std::uint32_t pixel_tag = 0;  ///< 0 if there are no pixels
    bool pixels_are_words = false;
    ByteRange pixels;
    /// Compressed pixels come in fragments; those that begin a JPEG or JPEG 2000 stream are listed again.
    std::vector<ByteRange> fragments;
    std::vector<std::size_t> stream_starts;
    /// The error that ended the reading, if any. What came before it may still tell the file's series.
    std::string problem;
};

/// Whether a file begins as DICOM does, with or without the preamble.
bool looks_like_dicom(std::string_view first_bytes);

Header read_header(const std::string& path);

}  // namespace volfilter::io::dicom
