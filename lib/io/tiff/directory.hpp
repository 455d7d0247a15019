#pragma once

#include <tiff.h>

#include <cstdint>
#include <string>
#include <vector>

namespace volfilter::io {

/// The tags of one page, for a little-endian file.
class TiffDirectory {
public:
    /// `big` is for BigTIFF.
    explicit TiffDirectory(bool big) : offset_size_(big ? 8 : 4) {}

    /// Tags must come in ascending order. `bytes` is for ASCII and BYTE, and `numbers` for the other types.
    void add_bytes(std::uint32_t tag, TIFFDataType type, std::string bytes);
    void add(std::uint32_t tag, TIFFDataType type, const std::vector<std::uint64_t>& numbers);
    void add_rational(std::uint32_t tag, double value);
    /// The type for places and sizes in the file.
    TIFFDataType offset_type() const { return offset_size_ == 8 ? TIFF_LONG8 : TIFF_LONG; }

    /// The entries and then their longer values, for the place `at`. `next` is 0 for the last page.
    std::string bytes(std::uint64_t at, std::uint64_t next) const;
    std::uint64_t size() const { return bytes(0, 0).size(); }

    /// The first bytes of a file. There is room for either kind before `header_size`.
    static std::string header(bool big, std::uint64_t first_directory);
    static constexpr std::uint64_t header_size = 16;

private:
    struct Entry {
        std::uint32_t tag;
        TIFFDataType type;
        std::uint64_t count;
        std::string values;
    };

    std::size_t offset_size_;
    std::vector<Entry> entries_;
};

}  // namespace volfilter::io
