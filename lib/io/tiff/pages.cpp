// ImageJ reads only the first directory of an uncompressed stack, and takes all pixels from one run after it.
// libtiff puts a directory between any two pages, and compresses on one core, so files are laid out here.

#include "io/tiff/pages.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/cancelling.hpp"
#include "core/tiling.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/chunked/chunked_source.hpp"
#include "io/tiff/directory.hpp"
#include "io/tiff/imagej_channels.hpp"
#include "io/tiff/stack.hpp"

namespace volfilter::io {
namespace {

constexpr std::uint64_t largest_classic_tiff = std::numeric_limits<std::uint32_t>::max();

struct Strips {
    int compression;
    std::int64_t rows;
    std::vector<std::uint64_t> places;
    std::vector<std::uint64_t> sizes;
};

TiffDirectory directory_for(const TiffContents& contents, std::int64_t page, const Strips& strips, bool big) {
    const auto& [info, meaning, is_ome] = contents;
    TiffDirectory directory(big);
    const auto add = [&](int tag, TIFFDataType type, std::uint64_t value, std::size_t copies = 1) {
        directory.add(tag, type, std::vector(copies, value));
    };
    add(TIFFTAG_IMAGEWIDTH, TIFF_LONG, info.extent.x);
    add(TIFFTAG_IMAGELENGTH, TIFF_LONG, info.extent.y);
    add(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 8 * size_of(info.type), contents.samples());
    add(TIFFTAG_COMPRESSION, TIFF_SHORT, strips.compression);
    add(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, meaning.is_rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    if (page == 0) {
        directory.add_bytes(TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII,
                            is_ome ? ome_description(info, meaning) : imagej_description(info, meaning));
    }
    directory.add(TIFFTAG_STRIPOFFSETS, directory.offset_type(), strips.places);
    add(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, contents.samples());
    add(TIFFTAG_ROWSPERSTRIP, TIFF_LONG, strips.rows);
    directory.add(TIFFTAG_STRIPBYTECOUNTS, directory.offset_type(), strips.sizes);
    const Vec3<double> spacing = info.geometry.spacing();
    const double unit = info.geometry.spacing_known ? unit_for(PartialScale::of(info)).millimetres : 0;
    directory.add_rational(TIFFTAG_XRESOLUTION, unit > 0 ? unit / spacing.x : 1);
    directory.add_rational(TIFFTAG_YRESOLUTION, unit > 0 ? unit / spacing.y : 1);
    if (meaning.is_rgb) add(TIFFTAG_PLANARCONFIG, TIFF_SHORT, PLANARCONFIG_CONTIG);
    add(TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, RESUNIT_NONE);
    if (contents.samples() == 4) add(TIFFTAG_EXTRASAMPLES, TIFF_SHORT, EXTRASAMPLE_UNASSALPHA);
    add(TIFFTAG_SAMPLEFORMAT, TIFF_SHORT,
        !is_integer(info.type)        ? SAMPLEFORMAT_IEEEFP
        : lowest_value(info.type) < 0 ? SAMPLEFORMAT_INT
                                      : SAMPLEFORMAT_UINT,
        contents.samples());
    if (page > 0 || is_ome) return directory;
    if (ImageJBlocks blocks = imagej_channel_blocks(info, meaning); !blocks.bytes.empty()) {
        directory.add(imagej_sizes_tag, TIFF_LONG, blocks.sizes);
        directory.add_bytes(imagej_blocks_tag, TIFF_BYTE, std::move(blocks.bytes));
    }
    return directory;
}

void put_text(File& file, std::uint64_t at, const std::string& bytes) {
    file.write_at(at, std::as_bytes(std::span(bytes)));
}

/// Header, first directory, pixels, other directories. Each voxel's place is known from the start.
class PlainPages final : public PageWriter {
public:
    PlainPages(const TiffContents& contents, File& file) : contents_(contents), file_(file) {
        const std::int64_t pages = contents.pages();
        std::uint64_t others = 0;
        std::uint64_t each = 0;
        for (const bool big : {false, true}) {
            big_ = big;
            pixels_ = round_up(TiffDirectory::header_size + directory(0).size(), 64);
            others = round_up(pixels_ + contents.info.bytes(), 8);
            each = directory(1).size();
            if (others + (pages - 1) * each <= largest_classic_tiff) break;
        }
        file.reserve(others + (pages - 1) * each);
        std::uint64_t at = TiffDirectory::header_size;
        put_text(file, 0, TiffDirectory::header(big_, at));
        for (std::int64_t page = 0; page < pages; ++page) {
            const std::uint64_t next = page + 1 < pages ? others + page * each : 0;
            put_text(file, at, directory(page).bytes(at, next));
            at = next;
        }
    }

    void put(std::int64_t page, std::int64_t x, std::int64_t y, const ConstVoxelSpan& rows) override {
        const std::size_t row = contents_.row_bytes();
        const std::uint64_t first = pixels_ + page * page_bytes() + y * row + x * size_of(rows.type);
        const std::int64_t adjacent = rows.row_bytes() == row && rows.row_pitch == row ? rows.extent.y : 1;
        for (std::int64_t i = 0; i < rows.extent.y; i += adjacent)
            file_.write_at(first + i * row, {rows.row(i, 0), adjacent * rows.row_bytes()});
    }

private:
    std::uint64_t page_bytes() const { return contents_.row_bytes() * contents_.info.extent.y; }

    TiffDirectory directory(std::int64_t page) const {
        return directory_for(
            contents_, page,
            {COMPRESSION_NONE, contents_.info.extent.y, {pixels_ + page * page_bytes()}, {page_bytes()}},
            big_);
    }

    const TiffContents& contents_;
    File& file_;
    bool big_ = false;
    std::uint64_t pixels_ = 0;
};

/// Header, strips as they come, directories. There is no predictor, as ImageJ has none for deflate.
class DeflatedPages final : public PageWriter {
public:
    DeflatedPages(const TiffContents& contents, File& file)
        : contents_(contents),
          file_(file),
          rows_(contents.rows_in_strip()),
          per_page_(ceil_div(contents.info.extent.y, rows_)),
          workers_(2 * bound() + compressor_bytes, per_page_ * contents.pages()),
          slots_(workers_.count()) {}

    std::size_t working_memory() const override {
        return workers_.bytes() + per_page_ * contents_.pages() * sizeof(Stored);
    }

    void put(std::int64_t page, std::int64_t /*x*/, std::int64_t y, const ConstVoxelSpan& rows) override {
        for (std::int64_t i = 0; i < rows.extent.y; ++i, ++y) {
            Slot& slot = slots_[filled_];
            slot.strip = page * per_page_ + y / rows_;
            slot.plain.resize((y % rows_ + 1) * rows.row_bytes());
            std::memcpy(&slot.plain[y % rows_ * rows.row_bytes()], rows.row(i, 0), rows.row_bytes());
            const bool ends_strip = (y + 1) % rows_ == 0 || y + 1 == contents_.info.extent.y;
            if (ends_strip && ++filled_ == slots_.size()) write_filled();
        }
    }

    void finish() override {
        write_filled();
        const std::int64_t pages = contents_.pages();
        std::uint64_t at = round_up(end_, 8);
        const bool big = at + directory(0, false).size() + (pages - 1) * directory(pages - 1, false).size() >
                         largest_classic_tiff;
        put_text(file_, 0, TiffDirectory::header(big, at));
        for (std::int64_t page = 0; page < pages; ++page) {
            CancelScope::poll();
            const TiffDirectory tags = directory(page, big);
            const std::uint64_t next = page + 1 < pages ? at + tags.size() : 0;
            put_text(file_, at, tags.bytes(at, next));
            at = next;
        }
    }

private:
    static constexpr std::size_t compressor_bytes = 768 << 10;

    struct Slot {
        std::int64_t strip = 0;
        Bytes plain;
        Bytes deflated;
        std::shared_ptr<libdeflate_compressor> compressor;
    };
    struct Stored {
        std::uint64_t place = 0;
        std::uint64_t size = 0;
    };

    std::size_t bound() const {
        return libdeflate_zlib_compress_bound(nullptr, rows_ * contents_.row_bytes());
    }

    void write_filled() {
        workers_.run(static_cast<std::int64_t>(filled_), [&](int /*worker*/, std::int64_t number) {
            Slot& slot = slots_[number];
            if (!slot.compressor)
                slot.compressor = {libdeflate_alloc_compressor(3), libdeflate_free_compressor};
            if (!slot.compressor) throw MemoryError("there is no memory to deflate " + file_.name());
            slot.deflated.resize(bound());
            slot.deflated.resize(libdeflate_zlib_compress(slot.compressor.get(), slot.plain.data(),
                                                          slot.plain.size(), slot.deflated.data(),
                                                          slot.deflated.size()));
        });
        stored_.resize(per_page_ * contents_.pages());
        for (const Slot& slot : std::span(slots_).first(std::exchange(filled_, 0))) {
            file_.write_at(end_, slot.deflated);
            stored_[slot.strip] = {end_, slot.deflated.size()};
            end_ += slot.deflated.size();
        }
    }

    TiffDirectory directory(std::int64_t page, bool big) const {
        Strips strips{COMPRESSION_ADOBE_DEFLATE, rows_, {}, {}};
        for (const Stored& strip : std::span(stored_).subspan(page * per_page_, per_page_)) {
            strips.places.push_back(strip.place);
            strips.sizes.push_back(strip.size);
        }
        return directory_for(contents_, page, strips, big);
    }

    const TiffContents& contents_;
    File& file_;
    std::int64_t rows_;
    std::int64_t per_page_;
    Workers workers_;
    std::vector<Slot> slots_;
    std::size_t filled_ = 0;
    std::vector<Stored> stored_;
    std::uint64_t end_ = TiffDirectory::header_size;
};

}  // namespace

std::int64_t TiffContents::rows_in_strip() const {
    return std::clamp<std::int64_t>((256 << 10) / row_bytes(), 1, info.extent.y);
}

std::unique_ptr<PageWriter> plain_pages(const TiffContents& contents, File& file) {
    return std::make_unique<PlainPages>(contents, file);
}

std::unique_ptr<PageWriter> deflated_pages(const TiffContents& contents, File& file) {
    return std::make_unique<DeflatedPages>(contents, file);
}

}  // namespace volfilter::io
