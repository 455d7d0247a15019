#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "io/common/chunked/bytes.hpp"
#include "io/tiff/strip_table.hpp"
#include "platform/file.hpp"
#include "volfilter/pixel_type.hpp"

struct tiff;

namespace volfilter::io {

/// How a page stores its pixels. A block is a strip or a tile.
struct PageFormat {
    std::int64_t width = 0;
    std::int64_t height = 0;
    PixelType type = PixelType::uint8;
    int bits = 8;  ///< per sample in the file; fewer than the type's where samples are packed
    int samples = 1;
    bool planar = false;  ///< each sample has blocks of its own
    std::int64_t block_width = 0;
    std::int64_t block_height = 0;
    bool is_half = false;  ///< the samples are the bits of float16
    bool is_rgb = false;
    bool is_tiled = false;
    /// Of a directory that holds a volume, each slice of which counts as a page.
    std::int64_t depth = 1;
    std::int64_t block_depth = 1;

    int interleaved() const { return planar ? 1 : samples; }
    std::size_t bytes() const { return width * height * samples * size_of(type); }
    std::size_t block_slice_bytes() const {
        return block_width * block_height * interleaved() * size_of(type);
    }
    bool same_pixels(const PageFormat& other) const {
        return width == other.width && height == other.height && type == other.type &&
               samples == other.samples && is_half == other.is_half;
    }
};

std::string to_string(const PageFormat& format);

struct Page {
    std::size_t file = 0;
    /// 0 for a page that is missing, and reads as zeros.
    std::uint64_t directory = 0;
    PageFormat format;
    /// Where the pixels begin if they are one uncompressed run of whole bytes, else 0.
    std::uint64_t run = 0;
    std::uint64_t largest_block = 0;  ///< bytes in the file
    bool is_thumbnail = false;
    /// The directories of its reduced copies, largest first.
    std::vector<std::uint64_t> levels{};
    /// tifffile's description of an array that begins with this page.
    std::string array{};
    std::int64_t slice = 0;  ///< within its directory

    /// Another slice of the directory whose first this is.
    Page at_slice(std::int64_t z) const;
};

/// A libtiff handle whose messages become FileErrors.
class TiffFile {
public:
    explicit TiffFile(const std::string& path);
    ~TiffFile();
    TiffFile(const TiffFile&) = delete;
    TiffFile& operator=(const TiffFile&) = delete;

    const File& file() const { return file_; }
    bool is_swapped() const;
    /// These five are the first page's.
    const std::string& description() const { return description_; }
    double pixels_per_unit(int axis) const { return axis == 0 ? x_resolution_ : y_resolution_; }
    bool is_resolution_per_centimetre() const { return per_centimetre_; }
    std::string software();
    /// The bytes of a tag that libtiff does not know, with values of `size` bytes in the host's order.
    std::string private_tag(std::uint32_t tag, std::size_t size);
    /// The planes of a MetaMorph STK file, which lists only the first. 0 in any other file.
    std::int64_t metamorph_planes() const { return metamorph_planes_; }

    /// These throw if a page's pixels reach past the end of the file.
    Page first_page();
    std::vector<Page> pages();
    Page page_at(std::uint64_t directory);

    /// Decodes the block that holds a sample of a pixel, to whole rows and slices of the page's type.
    void decode(const Page& page, std::int64_t x, std::int64_t y, int sample, Bytes& block);

private:
    struct Callbacks;
    Page current_page();
    PageFormat current_format();
    /// The place and size of a strip or tile of the current directory.
    std::array<std::uint64_t, 2> block_range(const PageFormat& format, std::uint64_t number);
    void decode_in_volume(const Page& page, std::int64_t y, int sample, std::uint32_t number, Bytes& block);
    void go_to(std::uint64_t directory);
    [[noreturn]] void fail(const std::string& reason = {}) const;

    File file_;
    std::uint64_t size_;
    std::uint64_t position_ = 0;
    bool read_past_end_ = false;
    std::string error_;
    tiff* handle_ = nullptr;
    std::uint64_t first_directory_ = 0;
    std::string description_;
    float x_resolution_ = 0;
    float y_resolution_ = 0;
    bool per_centimetre_ = false;
    std::uint32_t metamorph_planes_ = 0;
    StripTable strips_;
    Bytes encoded_;
};

}  // namespace volfilter::io
