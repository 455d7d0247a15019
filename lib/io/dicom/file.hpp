#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/dicom/tags.hpp"

namespace volfilter::io::dicom {

/// Values as text, several of them parted by backslashes; binary numbers too.
struct Attributes {
    std::map<std::uint32_t, std::string> values;

    std::string_view text(const Tag& tag) const;
    /// Empty unless every value is a finite number.
    std::vector<double> numbers(const Tag& tag) const;
    double number(const Tag& tag, double otherwise) const;
};

struct ByteRange {
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
};

/// What a file says, and where its pixels lie.
struct Header {
    std::string path;
    /// With those that the frames share merged in.
    Attributes attributes;
    std::vector<Attributes> frames;
    bool big_endian = false;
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

/// Walks the elements with every length checked against the file. GDCM's parser is not used, because it
/// aborts the process on many a file that is cut short.
Header read_header(const std::string& path);

}  // namespace volfilter::io::dicom
