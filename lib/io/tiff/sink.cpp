#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <utility>

#include "core/text.hpp"
#include "core/tiling.hpp"
#include "io/common/chunked/bytes.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/losses.hpp"
#include "io/common/messages.hpp"
#include "io/tiff/pages.hpp"
#include "io/tiff/tiff.hpp"
#include "platform/pending_file.hpp"
#include "platform/system.hpp"

namespace volfilter::io {
namespace {

/// The nearest type that the flavour has. ImageJ opens no 64 bits, and takes int8 for uint8.
PixelType stored_type(PixelType type, bool is_ome) {
    switch (type) {
        case PixelType::uint64: return PixelType::uint32;
        case PixelType::int64: return PixelType::int32;
        case PixelType::float64: return is_ome ? type : PixelType::float32;
        case PixelType::int8: return is_ome ? type : PixelType::int16;
        default: return type;
    }
}

/// Returns the first value that would change, if there is one.
template <class From, class To>
std::optional<std::string> convert_exactly(const ConstVoxelSpan& from, const VoxelSpan& to) {
    for (std::int64_t y = 0; y < from.extent.y; ++y) {
        const auto* const values = reinterpret_cast<const From*>(from.row(y, 0));
        auto* const converted = reinterpret_cast<To*>(to.row(y, 0));
        for (std::int64_t x = 0; x < from.extent.x; ++x) {
            converted[x] = static_cast<To>(values[x]);
            if (converted[x] != values[x] && !std::isnan(values[x])) return fmt::format("{}", values[x]);
        }
    }
    return std::nullopt;
}

class TiffSink final : public Sink {
public:
    TiffSink(std::string path, WriteOptions options) : path_(std::move(path)), options_(std::move(options)) {
        const std::string name = text::lower(path_);
        for (const char* ending : {".ome.tif", ".ome.tiff", ".ome.btf", ".ome.tf8"})
            contents_.is_ome |= name.ends_with(ending);
    }

    std::vector<std::string> files() const override { return {path_}; }
    Layout layout() const override { return layout_; }

    void begin(const VolumeInfo& info) override {
        VolumeInfo& stored = contents_.info = info;
        stored.type = stored_type(info.type, contents_.is_ome);
        contents_.meaning = TiffMeaning::of(stored, contents_.is_ome);
        output_ = std::make_unique<PendingFile>(path_, info.readers);
        pages_ = (options_.compress ? deflated_pages : plain_pages)(contents_, output_->file());
        if (contents_.meaning.is_rgb)
            earlier_samples_ = File::scratch(system::scratch_folder(options_.scratch));

        const bool is_buffered = contents_.meaning.is_rgb || stored.type != info.type;
        layout_ = {
            .access = options_.compress || contents_.meaning.is_rgb ? Access::sequential : Access::random,
            .working_memory = pages_->working_memory() +
                              (is_buffered ? 2 * contents_.rows_in_strip() * contents_.row_bytes() : 0)};
        given_type_ = info.type;
        warn_of_lost_metadata(info, "tiff.", path_, options_);
        if (info.geometry.spacing_known && !is_axis_aligned(info.geometry)) {
            warn(options_.on_warning,
                 "TIFF holds no rotation or orientation: other programs see the spacing of {}, but not the "
                 "directions of its axes ({}) or its origin",
                 path_, info.geometry.orientation());
        } else if (!contents_.meaning.place.empty()) {
            warn(options_.on_warning, "other programs see the spacing of {}, but not its origin", path_);
        }
    }

    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        const VolumeInfo& info = contents_.info;
        const Tiling strips{region, {region.extent.x, contents_.rows_in_strip(), 1}};
        for (std::int64_t i = 0; i < strips.size(); ++i) {
            const auto [start, extent] = strips[i];
            const ConstVoxelSpan rows = in_stored_type(voxels.part({start - region.start, extent}));
            const std::int64_t slice = frame % info.times * info.extent.z + start.z;
            if (contents_.meaning.is_rgb) {
                put_samples(slice, frame / info.times, start.y, rows);
            } else {
                pages_->put(slice * info.channels + frame / info.times, start.x, start.y, rows);
            }
        }
    }

    void flush() override {
        if (!pages_) return;
        pages_->finish();
        pages_.reset();
        output_->seal();
        if (given_type_ != contents_.info.type) {
            warn(options_.on_warning, "{} holds {}, as {} has no {}; no value has changed", path_,
                 to_string(contents_.info.type), flavour(), to_string(given_type_));
        }
    }
    void commit() override {
        flush();
        output_->commit();
        discard();
    }
    void discard() noexcept override {
        pages_.reset();
        output_.reset();
        earlier_samples_.reset();
    }

private:
    const char* flavour() const { return contents_.is_ome ? "OME-TIFF" : "ImageJ"; }

    ConstVoxelSpan in_stored_type(const ConstVoxelSpan& rows) {
        const PixelType type = contents_.info.type;
        if (rows.type == type) return rows;
        plane_.resize(voxel_count(rows.extent) * size_of(type));
        const VoxelSpan stored = VoxelSpan::packed(plane_.data(), type, rows.extent);
        const auto convert = type == PixelType::float32  ? convert_exactly<double, float>
                             : type == PixelType::uint32 ? convert_exactly<std::uint64_t, std::uint32_t>
                             : type == PixelType::int32  ? convert_exactly<std::int64_t, std::int32_t>
                                                         : convert_exactly<std::int8_t, std::int16_t>;
        if (const std::optional<std::string> value = convert(rows, stored)) {
            refuse(
                "cannot write {}: {} has no {}, and {} does not hold the value {}; add 'cast {}', or write "
                "{}",
                path_, flavour(), to_string(rows.type), to_string(type), *value, to_string(type),
                type == PixelType::float32 ? ".ome.tif" : ".zarr");
        }
        return stored;
    }

    /// The channels of a colour come one after the other, so all but the last wait in a scratch file.
    void put_samples(std::int64_t page, std::int64_t channel, std::int64_t y, const ConstVoxelSpan& rows) {
        const VolumeInfo& info = contents_.info;
        const auto place = [&](std::int64_t of) {
            return ((of * contents_.pages() + page) * info.extent.y + y) * rows.row_bytes();
        };
        plane_.resize(rows.voxel_bytes());
        if (rows.data != plane_.data())
            copy_voxels(rows, VoxelSpan::packed(plane_.data(), rows.type, rows.extent));
        if (channel + 1 < info.channels) return earlier_samples_->write_at(place(channel), plane_);

        pixels_.resize(plane_.size() * info.channels);
        for (std::int64_t sample = channel; sample >= 0; --sample) {
            if (sample < channel) earlier_samples_->read_at(place(sample), plane_);
            visit_type(rows.type, [&]<class T>(T) {
                for (std::size_t at = 0; at < plane_.size(); at += sizeof(T))
                    std::memcpy(&pixels_[at * info.channels + sample * sizeof(T)], &plane_[at], sizeof(T));
            });
        }
        pages_->put(
            page, 0, y,
            VoxelSpan::packed(pixels_.data(), rows.type, {rows.extent.x * info.channels, rows.extent.y, 1}));
    }

    std::string path_;
    WriteOptions options_;
    PixelType given_type_ = PixelType::uint8;
    TiffContents contents_;
    Layout layout_;
    std::unique_ptr<PendingFile> output_;
    std::unique_ptr<PageWriter> pages_;
    std::optional<File> earlier_samples_;
    Bytes plane_;
    Bytes pixels_;
};

}  // namespace

std::shared_ptr<Sink> create_tiff(const std::string& path, const WriteOptions& options) {
    return std::make_shared<TiffSink>(path, options);
}

}  // namespace volfilter::io
