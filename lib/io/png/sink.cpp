#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/common/chunked/calibration.hpp"
#include "io/common/messages.hpp"
#include "io/png/png.hpp"
#include "platform/pending_file.hpp"

namespace volfilter::io {
namespace {

/// Holds the slice until the end, since its window depends on every pixel.
class PngSink final : public Sink {
public:
    PngSink(std::string path, WriteOptions options) : path_(std::move(path)), options_(std::move(options)) {}

    std::vector<std::string> files() const override { return {path_}; }
    Layout layout() const override { return {.working_memory = working_memory_}; }

    void begin(const VolumeInfo& info) override {
        const Extent& extent = info.extent;
        if (std::min({extent.x, extent.y, extent.z}) > 1) {
            throw ArgumentError(
                fmt::format("{} can hold one slice, not {} voxels; use 'slice', 'project z' or 'preview'",
                            path_, to_string(extent)));
        }
        if (info.times > 1) {
            throw FileError(fmt::format(
                "{} can hold one picture, and not {}; a .tif holds them all, as a turn needs. Of the input's "
                "time points, pick one with --time",
                path_, info.times));
        }
        if (info.channels == 2 || info.channels > 4)
            throw FileError(
                fmt::format("{} can hold one grey or colour picture; pick one with --channel", path_));
        across_ = extent.z == 1 || extent.y == 1 ? 0 : 1;
        down_ = extent.z == 1 ? 1 : 2;
        const Vec3<double> spacing = info.geometry.spacing();
        if (std::abs(spacing[across_] / spacing[down_] - 1) > 0.01) {
            warn(options_.on_warning,
                 fmt::format("{} shows pixels of {:g}x{:g}mm as squares; resample first for true proportions",
                             path_, spacing[across_], spacing[down_]));
        }
        working_memory_ = info.bytes() + info.bytes() / size_of(info.type) * 2 + (512 << 10);
        info_ = info;
        output_ = std::make_unique<PendingFile>(path_, info.readers);
    }

    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        if (slice_.empty()) slice_ = Volume(info_);
        copy_voxels(voxels, slice_.mutable_frame(frame).part(region));
    }

    void flush() override {
        if (slice_.empty()) return;
        const Extent picture{info_.extent[across_], info_.extent[down_], 1};
        Volume samples({picture.x * info_.channels, picture.y, 1},
                       png_values_for(info_) == PngValues::words ? PixelType::uint16 : PixelType::uint8);
        visit_type(info_.type, [&]<class T>(T) {
            fill(std::span(slice_.data<T>(), info_.bytes() / sizeof(T)), samples);
        });
        write_png(output_->file(), samples.frame(0), static_cast<int>(info_.channels),
                  png_key_for(info_, picture));
        output_->seal();
        slice_ = {};
    }

    void commit() override {
        flush();
        output_->commit();
        discard();
    }

    void discard() noexcept override {
        output_.reset();
        slice_ = {};
    }

private:
    template <class T>
    void fill(std::span<const T> values, Volume& samples) const {
        const auto interleave = [&]<class Sample>(Sample* into, const auto& convert) {
            const std::size_t count = voxel_count(info_.extent);
            for (std::size_t i = 0; i < values.size(); ++i)
                into[i % count * info_.channels + i / count] =
                    static_cast<Sample>(convert(static_cast<double>(values[i])));
        };
        const PngValues kind = png_values_for(info_);
        if (kind == PngValues::words) {
            return interleave(samples.mutable_data<std::uint16_t>(), [&](double label) {
                if (label >= 0 && label <= 65535 && label == std::floor(label)) return label;
                refuse(
                    "cannot write {}: PNG holds labels from 0 to 65535, and not {}; write .tif, or add "
                    "'treat-as "
                    "intensity' for a picture of them",
                    path_, label);
            });
        }
        const auto [lowest, highest] =
            kind == PngValues::windowed ? window_of(values) : std::pair(0.0, 255.0);
        const double gain = highest > lowest ? 255 / (highest - lowest) : 0;
        interleave(samples.mutable_data<std::uint8_t>(), [&, black = lowest](double value) {
            if (kind == PngValues::black_or_white) return value != 0 ? 255.0 : 0.0;
            const double level = (value - black) * gain;
            return level > 0 ? std::rint(std::min(level, 255.0)) : 0.0;
        });
    }

    template <class T>
    std::pair<double, double> window_of(std::span<const T> values) const {
        double lowest = std::numeric_limits<double>::infinity();
        double highest = -lowest;
        for (const T value : values) {
            if (!std::isfinite(static_cast<double>(value))) continue;
            lowest = std::min(lowest, static_cast<double>(value));
            highest = std::max(highest, static_cast<double>(value));
        }
        if (lowest > highest) lowest = highest = 0;
        warn(options_.on_warning,
             "{} shows {} values from {:g} (black) to {:g} (white); to keep a window, put 'colormap gray' "
             "after it",
             path_, to_string(info_.type), lowest, highest);
        return {lowest, highest};
    }

    std::string path_;
    WriteOptions options_;
    VolumeInfo info_;
    int across_ = 0;
    int down_ = 1;
    std::size_t working_memory_ = 0;
    Volume slice_;
    std::unique_ptr<PendingFile> output_;
};

}  // namespace

std::shared_ptr<Sink> create_png(const std::string& path, const WriteOptions& options) {
    return std::make_shared<PngSink>(path, options);
}

}  // namespace volfilter::io
