#include "io/tiff/file.hpp"

#include <fmt/core.h>
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <optional>
#include <utility>

#include "core/cancelling.hpp"
#include "core/tiling.hpp"
#include "volfilter/error.hpp"
#include "volfilter/volume.hpp"

namespace volfilter::io {
namespace {

template <class T>
T field(TIFF* handle, std::uint32_t tag) {
    T value{};
    TIFFGetFieldDefaulted(handle, tag, &value);
    return value;
}

std::optional<PixelType> type_of(int sample_format, int bits) {
    using enum PixelType;
    if (sample_format == SAMPLEFORMAT_UINT || sample_format == SAMPLEFORMAT_VOID) {
        if (bits >= 1 && bits <= 16) return bits <= 8 ? uint8 : uint16;
        if (bits == 32 || bits == 64) return bits == 32 ? uint32 : uint64;
    } else if (sample_format == SAMPLEFORMAT_INT) {
        if (bits == 8 || bits == 16) return bits == 8 ? int8 : int16;
        if (bits == 32 || bits == 64) return bits == 32 ? int32 : int64;
    } else if (sample_format == SAMPLEFORMAT_IEEEFP && (bits == 16 || bits == 32 || bits == 64)) {
        return bits == 16 ? uint16 : bits == 32 ? float32 : float64;
    }
    return {};
}

constexpr double any_codec_ratio = 1e6;

/// The most decoded bytes that one byte of the file can give.
double greatest_ratio(int compression) {
    switch (compression) {
        case COMPRESSION_PACKBITS: return 64;
        case COMPRESSION_DEFLATE:
        case COMPRESSION_ADOBE_DEFLATE: return 1032;
        case COMPRESSION_LZW: return 4096;
        default: return any_codec_ratio;
    }
}

/// Widens samples that are packed high bit first, in rows that begin on a byte. Working backwards lets it do
/// so in place.
void unpack(Bytes& block, const PageFormat& format) {
    const std::int64_t count = format.block_width * format.interleaved();
    const std::int64_t row_bits = round_up(count * format.bits, 8);
    const std::size_t size = size_of(format.type);
    for (std::int64_t y = format.block_height * format.block_depth - 1; y >= 0; --y) {
        for (std::int64_t x = count - 1; x >= 0; --x) {
            const std::int64_t first = y * row_bits + x * format.bits;
            std::uint32_t value = 0;
            for (std::int64_t bit = first; bit < first + format.bits; ++bit) {
                value = value << 1 | (std::to_integer<std::uint32_t>(block[bit / 8]) >> (7 - bit % 8) & 1);
            }
            std::memcpy(&block[(y * count + x) * size], &value, size);
        }
    }
}

}  // namespace

std::string to_string(const PageFormat& format) {
    return fmt::format("{}x{}{} {}{}", format.width, format.height,
                       format.depth > 1 ? fmt::format("x{}", format.depth) : "",
                       format.is_half ? "float16" : to_string(format.type),
                       format.samples > 1 ? fmt::format(" with {} samples", format.samples) : "");
}

Page Page::at_slice(std::int64_t z) const {
    Page page = *this;
    page.slice = z;
    if (run != 0) page.run += z * format.bytes();
    if (z > 0) page.array = std::string();
    return page;
}

/// libtiff reads through these, which tells a short file from a damaged one and keeps it from mapping the
/// file.
struct TiffFile::Callbacks {
    static TiffFile& self(void* handle) { return *static_cast<TiffFile*>(handle); }

    static tmsize_t read(thandle_t handle, void* into, tmsize_t count) {
        TiffFile& file = self(handle);
        if (file.position_ > file.size_ || static_cast<std::uint64_t>(count) > file.size_ - file.position_) {
            file.read_past_end_ = true;
            return 0;
        }
        try {
            const CancelScope within_libtiff({});  // no exception may pass through it
            file.file_.read_at(file.position_,
                               {static_cast<std::byte*>(into), static_cast<std::size_t>(count)});
        } catch (const FileError& error) {
            file.error_ = error.what();
            return 0;
        }
        file.position_ += count;
        return count;
    }
    static toff_t seek(thandle_t handle, toff_t offset, int whence) {
        TiffFile& file = self(handle);
        return file.position_ = offset + (whence == SEEK_CUR   ? file.position_
                                          : whence == SEEK_END ? file.size_
                                                               : 0);
    }
    static tmsize_t write(thandle_t, void*, tmsize_t) { return -1; }
    static int close(thandle_t) { return 0; }
    static toff_t size(thandle_t handle) { return self(handle).size_; }

    static std::string message_of(const char* format, va_list arguments) {
        std::array<char, 200> message{};
        std::vsnprintf(message.data(), message.size(), format, arguments);
        return message.data();
    }
    static int error(TIFF*, void* handle, const char*, const char* format, va_list arguments) {
        if (self(handle).error_.empty()) self(handle).error_ = message_of(format, arguments);
        return 1;
    }
    /// libjpeg only warns where it has to make up pixels.
    static int warning(TIFF*, void* handle, const char* module, const char* format, va_list arguments) {
        if (module == nullptr || std::string_view(module) != "JPEGLib") return 1;
        const std::string message = message_of(format, arguments);
        const bool corrupt =
            message.starts_with("Corrupt") && message.find("extraneous") == std::string::npos;
        if (corrupt || message.starts_with("Premature")) self(handle).error_ = message;
        return 1;
    }
};

TiffFile::TiffFile(const std::string& path) : file_(File::open(path)), size_(file_.size()) {
    TIFFOpenOptions* options = TIFFOpenOptionsAlloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options, Callbacks::error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options, Callbacks::warning, this);
    // m: no mapping; c: strips as they are stored
    handle_ = TIFFClientOpenExt(path.c_str(), "rmc", this, Callbacks::read, Callbacks::write, Callbacks::seek,
                                Callbacks::close, Callbacks::size, nullptr, nullptr, options);
    TIFFOpenOptionsFree(options);
    if (handle_ == nullptr) fail();
    first_directory_ = TIFFCurrentDirOffset(handle_);
    const char* description = nullptr;
    if (TIFFGetField(handle_, TIFFTAG_IMAGEDESCRIPTION, &description) == 1) description_ = description;
    TIFFGetField(handle_, TIFFTAG_XRESOLUTION, &x_resolution_);
    TIFFGetField(handle_, TIFFTAG_YRESOLUTION, &y_resolution_);
    per_centimetre_ = field<std::uint16_t>(handle_, TIFFTAG_RESOLUTIONUNIT) == RESUNIT_CENTIMETER;
    constexpr std::uint32_t metamorph_plane_table = 33629;  // UIC2, with an entry for each plane
    const void* table = nullptr;
    TIFFGetField(handle_, metamorph_plane_table, &metamorph_planes_, &table);
}

TiffFile::~TiffFile() {
    TIFFClose(handle_);
}

bool TiffFile::is_swapped() const {
    return TIFFIsByteSwapped(handle_) != 0;
}

std::string TiffFile::software() {
    go_to(first_directory_);
    const char* const text = field<const char*>(handle_, TIFFTAG_SOFTWARE);
    return text != nullptr ? text : "";
}

std::string TiffFile::private_tag(std::uint32_t tag, std::size_t size) {
    go_to(first_directory_);
    const TIFFField* const kind = TIFFFindField(handle_, tag, TIFF_ANY);
    std::uint32_t count = 0;
    const char* values = nullptr;
    const bool fits = kind != nullptr && TIFFFieldReadCount(kind) == TIFF_VARIABLE2 &&
                      std::cmp_equal(TIFFFieldSetGetSize(kind), size);
    if (!fits || TIFFGetField(handle_, tag, &count, &values) != 1 || values == nullptr) return {};
    return {values, count * size};
}

Page TiffFile::first_page() {
    return page_at(first_directory_);
}

std::vector<Page> TiffFile::pages() {
    std::vector<Page> pages{first_page()};
    for (;;) {
        const std::size_t first = pages.size() - 1;
        const std::int64_t depth = pages[first].format.depth;
        if (first + depth > size_) fail("it is too small for so many slices");
        for (std::int64_t z = 1; z < depth; ++z) pages.push_back(pages[first].at_slice(z));
        if (TIFFLastDirectory(handle_) != 0) return pages;
        error_.clear();
        if (TIFFReadDirectory(handle_) == 0) fail();
        Page page = current_page();
        const Page& last = pages.back();
        if (last.run != 0 && page.run > last.run && page.run - last.run < last.format.bytes())
            fail(fmt::format("pages of {} would overlap", to_string(last.format)));
        pages.push_back(std::move(page));
    }
}

Page TiffFile::page_at(std::uint64_t directory) {
    go_to(directory);
    return current_page();
}

PageFormat TiffFile::current_format() {
    PageFormat format;
    format.width = field<std::uint32_t>(handle_, TIFFTAG_IMAGEWIDTH);
    format.height = field<std::uint32_t>(handle_, TIFFTAG_IMAGELENGTH);
    format.bits = field<std::uint16_t>(handle_, TIFFTAG_BITSPERSAMPLE);
    format.samples = field<std::uint16_t>(handle_, TIFFTAG_SAMPLESPERPIXEL);
    format.planar = field<std::uint16_t>(handle_, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    const int photometric = field<std::uint16_t>(handle_, TIFFTAG_PHOTOMETRIC);
    format.is_rgb = photometric == PHOTOMETRIC_RGB || photometric == PHOTOMETRIC_YCBCR;
    format.is_tiled = TIFFIsTiled(handle_) != 0;
    format.depth = std::max(1U, field<std::uint32_t>(handle_, TIFFTAG_IMAGEDEPTH));
    if (format.is_tiled) {
        if (format.depth > 1) format.block_depth = field<std::uint32_t>(handle_, TIFFTAG_TILEDEPTH);
        format.block_width = field<std::uint32_t>(handle_, TIFFTAG_TILEWIDTH);
        format.block_height = field<std::uint32_t>(handle_, TIFFTAG_TILELENGTH);
    } else {
        format.block_width = format.width;
        format.block_height =
            std::min<std::int64_t>(field<std::uint32_t>(handle_, TIFFTAG_ROWSPERSTRIP), format.height);
    }
    const auto [least, most] = std::minmax({format.width, format.height, format.block_width,
                                            format.block_height, format.depth, format.block_depth});
    if (least < 1 || most > VolumeInfo::max_side ||
        std::max(format.width * format.height, format.block_width * format.block_height) >
            VolumeInfo::max_bytes / std::max(format.samples, 1) /
                std::max(format.depth, format.block_depth)) {
        fail(fmt::format("a page claims the impossible size {}x{}", format.width, format.height));
    }

    const int sample_format = field<std::uint16_t>(handle_, TIFFTAG_SAMPLEFORMAT);
    const std::optional<PixelType> type = type_of(sample_format, format.bits);
    if (!type) {
        throw FileError(
            fmt::format("{} holds {}-bit {} samples, which volfilter does not read; save it as 16-bit "
                        "integers or float32",
                        file_.name(), format.bits,
                        sample_format > SAMPLEFORMAT_VOID      ? "complex"
                        : sample_format == SAMPLEFORMAT_IEEEFP ? "float"
                                                               : "integer"));
    }
    format.type = *type;
    format.is_half = sample_format == SAMPLEFORMAT_IEEEFP && format.bits == 16;
    return format;
}

Page TiffFile::current_page() {
    if (read_past_end_) fail();  // libtiff passes over a tag or a link that it cannot read
    Page page{.directory = TIFFCurrentDirOffset(handle_), .format = current_format()};
    page.is_thumbnail = (field<std::uint32_t>(handle_, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0;
    if (const char* const text = field<const char*>(handle_, TIFFTAG_IMAGEDESCRIPTION)) {
        const std::string_view description = text;
        if (description.starts_with("shape=(") ||
            (description.starts_with('{') && description.find("\"shape\"") != std::string_view::npos)) {
            page.array = description;
        }
    }
    std::uint16_t level_count = 0;
    const std::uint64_t* levels = nullptr;
    if (TIFFGetField(handle_, TIFFTAG_SUBIFD, &level_count, &levels) == 1) {
        page.levels.assign(levels, levels + level_count);
    }

    const int compression = field<std::uint16_t>(handle_, TIFFTAG_COMPRESSION);
    const bool is_jpeg = compression == COMPRESSION_JPEG;
    if (TIFFIsCODECConfigured(compression) == 0) {
        throw FileError(
            fmt::format("{} uses TIFF compression {}, which libtiff lacks; save it with LZW or deflate",
                        file_.name(), compression));
    }
    if (!is_jpeg && field<std::uint16_t>(handle_, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR) {
        throw FileError(fmt::format(
            "{} has YCbCr pages, which volfilter does not read; save it as grey or RGB", file_.name()));
    }

    const PageFormat& format = page.format;
    const bool tiled = format.is_tiled;
    const std::uint64_t blocks =
        tiled ? TIFFNumberOfTiles(handle_) : TIFFNumberOfStrips(handle_) * format.depth;
    const std::uint64_t start = TIFFGetStrileOffset(handle_, 0);
    std::uint64_t stored = 0;
    bool in_one_run = true;
    for (std::uint64_t block = 0; block < blocks; ++block) {
        const auto [offset, bytes] = block_range(format, block);
        read_past_end_ = offset > size_ || bytes > size_ - offset;
        if (read_past_end_) fail();
        in_one_run = in_one_run && offset == start + stored;
        stored += bytes;
        page.largest_block = std::max(page.largest_block, bytes);
    }

    const double block_bytes = 1.0 * format.block_depth * format.block_width * format.block_height *
                               format.interleaved() * format.bits / 8;
    const bool sparse = page.largest_block == 0;
    if (block_bytes > (sparse ? any_codec_ratio : greatest_ratio(compression)) * size_) {
        fail(fmt::format("it is too small for pages of {}", to_string(format)));
    }
    const bool whole_bytes = format.bits == static_cast<int>(8 * size_of(format.type));
    if (compression == COMPRESSION_NONE && !tiled && whole_bytes && in_one_run && start != 0 &&
        (format.depth == 1 || format.interleaved() == format.samples) &&
        field<std::uint16_t>(handle_, TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB) {
        read_past_end_ = format.bytes() * format.depth > size_ - start;
        if (read_past_end_) fail();
        page.run = start;
    }
    return page;
}

std::array<std::uint64_t, 2> TiffFile::block_range(const PageFormat& format, std::uint64_t number) {
    if (format.is_tiled || format.depth == 1)
        return {TIFFGetStrileOffset(handle_, number), TIFFGetStrileByteCount(handle_, number)};
    if (const std::uint64_t directory = TIFFCurrentDirOffset(handle_); strips_.directory != directory)
        strips_ = StripTable::read(file_, directory, TIFFIsBigTIFF(handle_) != 0, is_swapped());
    if (number >= std::min(strips_.places.size(), strips_.sizes.size())) fail("a volume lacks strips");
    return {strips_.places[number], strips_.sizes[number]};
}

/// libtiff's own reading stops after one slice, but its codecs take blocks of any size.
void TiffFile::decode_in_volume(const Page& page, std::int64_t y, int sample, std::uint32_t number,
                                Bytes& block) {
    const PageFormat& format = page.format;
    std::uint64_t listed = number;
    std::int64_t rows = format.block_height * format.block_depth;
    if (!format.is_tiled) {
        const std::int64_t per_slice = ceil_div(format.height, rows);
        listed = (sample * format.depth + page.slice) * per_slice + y / rows;
        rows = std::min(rows, format.height - y / rows * rows);
    }
    const auto [offset, bytes] = block_range(format, listed);
    if (bytes == 0) return static_cast<void>(std::ranges::fill(block, std::byte{}));
    encoded_.resize(std::min(bytes, page.largest_block));
    file_.read_at(offset, encoded_);
    const std::int64_t row = ceil_div(format.block_width * format.interleaved() * format.bits, 8);
    if (TIFFReadFromUserBuffer(handle_, number, encoded_.data(), std::ssize(encoded_), block.data(),
                               rows * row) == 0)
        fail();
}

void TiffFile::decode(const Page& page, std::int64_t x, std::int64_t y, int sample, Bytes& block) {
    go_to(page.directory);
    if (field<std::uint16_t>(handle_, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
        field<std::uint16_t>(handle_, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR) {
        TIFFSetField(handle_, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    }
    const PageFormat& format = page.format;
    block.resize(format.block_slice_bytes() * format.block_depth);
    const bool tiled = format.is_tiled;
    const std::uint32_t number =
        tiled ? TIFFComputeTile(handle_, x, y, page.slice, sample) : TIFFComputeStrip(handle_, y, sample);
    error_.clear();
    const auto read = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    if (format.depth > 1) {
        decode_in_volume(page, y, sample, number, block);
    } else if (TIFFGetStrileByteCount(handle_, number) == 0) {  // a sparse file leaves out empty blocks
        std::ranges::fill(block, std::byte{});
    } else if (read(handle_, number, block.data(), std::ssize(block)) < 0) {
        fail();
    }
    if (!error_.empty()) fail();
    if (format.bits != static_cast<int>(8 * size_of(format.type))) unpack(block, format);
}

void TiffFile::go_to(std::uint64_t directory) {
    if (TIFFCurrentDirOffset(handle_) == directory) return;
    error_.clear();
    if (TIFFSetSubDirectory(handle_, directory) == 0) fail();
}

void TiffFile::fail(const std::string& reason) const {
    if (read_past_end_) {
        throw FileError(
            fmt::format("{} is cut short: it refers to data past its end, at byte {}", file_.name(), size_));
    }
    const std::string& cause = reason.empty() ? error_ : reason;
    throw FileError(fmt::format("{} is damaged, or is no TIFF file: {}", file_.name(),
                                cause.empty() ? "its pages cannot be followed" : cause));
}

}  // namespace volfilter::io
