#include <fmt/core.h>
#include <png.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/common/chunked/calibration.hpp"
#include "io/png/png.hpp"
#include "platform/pending_file.hpp"
#include "platform/system.hpp"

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
                fmt::format("{} can hold one slice, not {} voxels; use 'project z', 'crop' or 'preview'",
                            path_, to_string(extent)));
        }
        if (info.times > 1 || info.channels == 2 || info.channels > 4) {
            throw FileError(fmt::format("{} can hold one grey or colour picture; pick one with {}", path_,
                                        info.times > 1 ? "--time" : "--channel"));
        }
        across_ = extent.z == 1 || extent.y == 1 ? 0 : 1;
        down_ = extent.z == 1 ? 1 : 2;
        const Vec3<double> spacing = info.geometry.spacing();
        if (std::abs(spacing[across_] / spacing[down_] - 1) > 0.01) {
            warn(options_.on_warning,
                 fmt::format("{} shows pixels of {:g}x{:g}mm as squares; resample first for true proportions",
                             path_, spacing[across_], spacing[down_]));
        }
        working_memory_ = info.bytes() + info.bytes() / size_of(info.type) * 9 / 4 + (512 << 10);
        info_ = info;
        output_ = std::make_unique<PendingFile>(path_, info.readers);
    }

    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        if (slice_.empty()) slice_ = Volume(info_);
        copy_voxels(voxels, slice_.mutable_frame(frame).part(region));
    }

    void flush() override {
        if (slice_.empty()) return;
        std::vector<std::uint8_t> pixels(info_.bytes() / size_of(info_.type));
        visit_type(info_.type,
                   [&]<class T>(T) { window(std::span(slice_.data<T>(), pixels.size()), pixels); });
        write_png(output_->file(), pixels, info_.extent[across_], info_.extent[down_]);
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
    void window(std::span<const T> values, std::vector<std::uint8_t>& pixels) const {
        double lowest = 0;
        double highest = 255;
        if (info_.type != PixelType::uint8) {
            lowest = std::numeric_limits<double>::infinity();
            highest = -lowest;
            for (const T value : values) {
                if (!std::isfinite(static_cast<double>(value))) continue;
                lowest = std::min(lowest, static_cast<double>(value));
                highest = std::max(highest, static_cast<double>(value));
            }
            if (lowest > highest) lowest = highest = 0;
            warn(options_.on_warning, fmt::format("{} shows {} values from {:g} (black) to {:g} (white)",
                                                  path_, to_string(info_.type), lowest, highest));
        }
        const double gain = highest > lowest ? 255 / (highest - lowest) : 0;
        const std::size_t count = voxel_count(info_.extent);
        for (std::size_t i = 0; i < values.size(); ++i) {
            const double level = (static_cast<double>(values[i]) - lowest) * gain;
            pixels[i % count * info_.channels + i / count] =
                level > 0 ? static_cast<std::uint8_t>(std::rint(std::min(level, 255.0))) : 0;
        }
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

void write_png(File& file, std::span<const std::uint8_t> pixels, std::int64_t width, std::int64_t height) {
    const std::size_t channels = pixels.size() / (width * height);
    png_image image{};
    image.version = PNG_IMAGE_VERSION;
    image.width = width;
    image.height = height;
    image.format = channels == 1 ? PNG_FORMAT_GRAY : channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_RGBA;
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    const std::shared_ptr<std::byte> encoded = system::allocate(size);
    if (png_image_write_to_memory(&image, encoded.get(), &size, 0, pixels.data(), 0, nullptr) == 0) {
        throw FileError(fmt::format("cannot write {}: {}", file.name(), image.message));
    }
    file.write({encoded.get(), size});
}

std::shared_ptr<Sink> create_png(const std::string& path, const WriteOptions& options) {
    return std::make_shared<PngSink>(path, options);
}

}  // namespace volfilter::io
