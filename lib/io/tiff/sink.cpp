// ImageJ reads only the first directory of its own stacks, and takes all pixels from one run after it.
// libtiff puts a directory between any two pages, so the file is laid out here: header, description, first
// directory, pixels, other directories. Each voxel's place is then known from the start, and regions come in
// any order.

#include <fmt/core.h>
#include <tiff.h>

#include <cmath>
#include <limits>
#include <utility>

#include "core/text.hpp"
#include "core/tiling.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/losses.hpp"
#include "io/tiff/stack.hpp"
#include "io/tiff/tiff.hpp"
#include "platform/pending_file.hpp"

namespace volfilter::io {
namespace {

constexpr std::uint64_t max_uint32 = std::numeric_limits<std::uint32_t>::max();

void append(std::string& bytes, std::uint64_t value, std::size_t size) {
    bytes.append(reinterpret_cast<const char*>(&value), size);
}

/// The nearest convergent that fits a TIFF rational: the numerator in the low half, the denominator in the
/// high.
std::uint64_t rational(double value) {
    std::uint64_t numerator = 1;
    std::uint64_t denominator = 0;
    std::uint64_t last_numerator = 0;
    std::uint64_t last_denominator = 1;
    for (double rest = value; rest <= max_uint32; rest = 1 / (rest - std::floor(rest))) {
        const auto whole = static_cast<std::uint64_t>(rest);
        const std::uint64_t next_numerator = whole * numerator + last_numerator;
        const std::uint64_t next_denominator = whole * denominator + last_denominator;
        if (next_numerator > max_uint32 || next_denominator > max_uint32) break;
        last_numerator = std::exchange(numerator, next_numerator);
        last_denominator = std::exchange(denominator, next_denominator);
    }
    return numerator | denominator << 32;
}

/// Where everything lies in the file.
class Plan {
public:
    Plan(const VolumeInfo& info, std::string description, bool big)
        : info_(info), description_(std::move(description)), big_(big) {
        const double unit = unit_for(info.geometry).millimetres;
        for (int axis = 0; axis < 2; ++axis) {
            resolution_[axis] =
                rational(info.geometry.spacing_known ? unit / info.geometry.spacing()[axis] : 1);
        }
        first_directory_ = round_up(description_at + description_.size() + 1, 8);
        pixels_ = round_up(first_directory_ + directory(0).size(), 64);
        other_directories_ = round_up(pixels_ + info.bytes(), 8);
        directory_bytes_ = directory(1).size();
    }

    std::int64_t pages() const { return info_.extent.z * info_.frames(); }
    std::uint64_t size() const { return directory_at(1) + (pages() - 1) * directory_bytes_; }
    std::uint64_t pixels_at(std::int64_t page) const { return pixels_ + page * page_bytes(); }
    std::uint64_t directory_at(std::int64_t page) const {
        return page == 0 ? first_directory_ : other_directories_ + (page - 1) * directory_bytes_;
    }

    std::string header() const {
        std::string bytes = "II";
        append(bytes, big_ ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2);
        if (big_) append(bytes, 8, 4);  // the size of an offset
        append(bytes, first_directory_, offset_size());
        bytes.resize(resolution_at);
        for (const std::uint64_t resolution : resolution_) append(bytes, resolution, 8);
        return bytes + description_;
    }

    std::string directory(std::int64_t page) const {
        std::string entries;
        std::size_t count = 0;
        const auto add = [&](int tag, TIFFDataType type, std::uint64_t value, std::uint64_t values = 1) {
            append(entries, tag, 2);
            append(entries, type, 2);
            append(entries, values, offset_size());
            append(entries, value, offset_size());
            ++count;
        };
        const TIFFDataType offset = big_ ? TIFF_LONG8 : TIFF_LONG;
        add(TIFFTAG_IMAGEWIDTH, TIFF_LONG, info_.extent.x);
        add(TIFFTAG_IMAGELENGTH, TIFF_LONG, info_.extent.y);
        add(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 8 * size_of(info_.type));
        add(TIFFTAG_COMPRESSION, TIFF_SHORT, COMPRESSION_NONE);
        add(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, PHOTOMETRIC_MINISBLACK);
        if (page == 0) add(TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, description_at, description_.size() + 1);
        add(TIFFTAG_STRIPOFFSETS, offset, pixels_at(page));
        add(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1);
        add(TIFFTAG_ROWSPERSTRIP, TIFF_LONG, info_.extent.y);
        add(TIFFTAG_STRIPBYTECOUNTS, offset, page_bytes());
        // A rational fits into an entry of BigTIFF, and so must lie there.
        add(TIFFTAG_XRESOLUTION, TIFF_RATIONAL, big_ ? resolution_[0] : resolution_at);
        add(TIFFTAG_YRESOLUTION, TIFF_RATIONAL, big_ ? resolution_[1] : resolution_at + 8);
        add(TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, RESUNIT_NONE);
        add(TIFFTAG_SAMPLEFORMAT, TIFF_SHORT,
            !is_integer(info_.type)        ? SAMPLEFORMAT_IEEEFP
            : lowest_value(info_.type) < 0 ? SAMPLEFORMAT_INT
                                           : SAMPLEFORMAT_UINT);

        std::string bytes;
        append(bytes, count, big_ ? 8 : 2);
        bytes += entries;
        append(bytes, page + 1 < pages() ? directory_at(page + 1) : 0, offset_size());
        return bytes;
    }

private:
    static constexpr std::uint64_t resolution_at = 16;
    static constexpr std::uint64_t description_at = 32;

    std::size_t offset_size() const { return big_ ? 8 : 4; }
    std::uint64_t page_bytes() const { return info_.frame_bytes() / info_.extent.z; }

    const VolumeInfo& info_;
    std::string description_;
    bool big_;
    std::array<std::uint64_t, 2> resolution_{};
    std::uint64_t first_directory_ = 0;
    std::uint64_t pixels_ = 0;
    std::uint64_t other_directories_ = 0;
    std::uint64_t directory_bytes_ = 0;
};

class TiffSink final : public Sink {
public:
    TiffSink(std::string path, WriteOptions options) : path_(std::move(path)), options_(std::move(options)) {
        const std::string name = text::lower(path_);
        is_ome_ = name.ends_with(".ome.tif") || name.ends_with(".ome.tiff");
    }

    std::vector<std::string> files() const override { return {path_}; }

    void begin(const VolumeInfo& info) override {
        info_ = info;
        check_losses();
        warn_of_lost_metadata(info, "tiff.", path_, options_);
        const std::string description = is_ome_ ? ome_description(info_) : imagej_description(info_);
        plan_ = std::make_unique<Plan>(info_, description, false);
        if (plan_->size() > max_uint32) plan_ = std::make_unique<Plan>(info_, description, true);

        output_ = std::make_unique<PendingFile>(path_, info.readers);
        output_->file().reserve(plan_->size());
        put(0, plan_->header());
        for (std::int64_t page = 0; page < plan_->pages(); ++page) {
            put(plan_->directory_at(page), plan_->directory(page));
        }
    }

    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        const std::size_t size = size_of(info_.type);
        const std::size_t row = info_.extent.x * size;
        const bool adjacent = region.extent.x == info_.extent.x && voxels.row_pitch == row;
        const std::int64_t rows = adjacent ? region.extent.y : 1;
        for (std::int64_t z = 0; z < region.extent.z; ++z) {
            const std::int64_t slice = frame % info_.times * info_.extent.z + region.start.z + z;
            const std::uint64_t first = plan_->pixels_at(slice * info_.channels + frame / info_.times) +
                                        region.start.y * row + region.start.x * size;
            for (std::int64_t y = 0; y < region.extent.y; y += rows) {
                output_->file().write_at(first + y * row, {voxels.row(y, z), rows * voxels.row_bytes()});
            }
        }
    }

    void flush() override { output_->seal(); }
    void commit() override {
        output_->commit();
        output_.reset();
    }
    void discard() noexcept override { output_.reset(); }

private:
    void put(std::uint64_t offset, const std::string& bytes) {
        output_->file().write_at(offset, std::as_bytes(std::span(bytes)));
    }

    void check_losses() const {
        const bool wide_integer = is_integer(info_.type) && size_of(info_.type) == 8;
        if (wide_integer && is_ome_) {
            throw FileError(fmt::format(
                "cannot write {}: OME-TIFF has no 64-bit integers; cast them, or write .zarr", path_));
        }
        if (wide_integer || (info_.type == PixelType::int8 && !is_ome_)) {
            warn(options_.on_warning,
                 fmt::format("{} holds {} voxels, a type that ImageJ lacks; cast them to open it there",
                             path_, to_string(info_.type)));
        }
        if (!info_.geometry.spacing_known) return;
        if (!is_axis_aligned(info_.geometry)) {
            warn(options_.on_warning,
                 fmt::format("TIFF holds no rotation or orientation: {} keeps the spacing, but loses the "
                             "directions of the axes ({}) and the origin",
                             path_, info_.geometry.orientation()));
        } else if (is_ome_ && info_.geometry.to_world({}) != Vec3<double>{}) {
            warn(options_.on_warning, fmt::format("{} keeps the spacing, but loses the origin", path_));
        }
    }

    std::string path_;
    WriteOptions options_;
    bool is_ome_ = false;
    VolumeInfo info_;
    std::unique_ptr<Plan> plan_;
    std::unique_ptr<PendingFile> output_;
};

}  // namespace

std::shared_ptr<Sink> create_tiff(const std::string& path, const WriteOptions& options) {
    return std::make_shared<TiffSink>(path, options);
}

}  // namespace volfilter::io
