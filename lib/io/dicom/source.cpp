#include <fmt/core.h>

#include <algorithm>

#include "io/common/chunked/calibration.hpp"
#include "io/common/chunked/chunked_source.hpp"
#include "io/common/chunked/folder.hpp"
#include "io/common/gather.hpp"
#include "io/dicom/dicom.hpp"
#include "io/dicom/meaning.hpp"
#include "io/dicom/series.hpp"

namespace volfilter::io {
namespace dicom {
namespace {

/// The narrowest type that holds whatever the stored bits of any slice can come to.
PixelType real_type(const std::vector<Slice>& slices) {
    using enum PixelType;
    const PixelType first = slices[0].frame.format.type;
    bool unchanged = true;
    bool whole = true;
    bool wide = false;
    double lowest = 0;
    double highest = 0;
    for (const Slice& slice : slices) {
        const PixelFormat& format = slice.frame.format;
        const auto [slope, intercept] = slice.rescale;
        unchanged = unchanged && slice.rescale.is_identity() && format.type == first;
        whole = whole && is_integer(format.type) && slope == std::rint(slope) &&
                intercept == std::rint(intercept);
        wide = wide || (format.type != float32 && format.bits_stored > 24);
        const double count = std::ldexp(1, format.bits_stored);
        const double least = lowest_value(format.type) < 0 ? -count / 2 : 0;
        for (const double stored : {least, least + count - 1}) {
            lowest = std::min(lowest, stored * slope + intercept);
            highest = std::max(highest, stored * slope + intercept);
        }
    }
    if (unchanged) return first;
    for (const PixelType type : {int16, uint16, int32, uint32}) {
        if (whole && lowest >= lowest_value(type) && highest <= highest_value(type)) return type;
    }
    return wide ? float64 : float32;
}

class DicomSource final : public ChunkedSource {
public:
    DicomSource(VolumeInfo info, const std::vector<std::string>& files, std::vector<Slice> slices,
                std::vector<Sample> samples)
        : ChunkedSource(std::move(info), files.at(0), files),
          slices_(std::move(slices)),
          samples_(std::move(samples)) {
        std::size_t most = 0;
        for (const Slice& slice : slices_) most = std::max(most, decoding_bytes(slice.frame));
        const bool blends =
            std::ranges::any_of(samples_, [](const Sample& sample) { return sample.weight_of_next > 0; });
        const Extent& extent = this->info().extent;
        readers_.resize(
            set_chunks({extent.x, extent.y, 1}, most * (blends ? 2 : 1) + extent.x * sizeof(double)));
    }

private:
    struct Decoded {
        std::int64_t slice = -1;
        Bytes pixels;
    };
    /// A slice and the one after it.
    using Reader = std::array<Decoded, 2>;

    const std::byte* pixels_of(std::int64_t slice, Decoded& held) const {
        if (held.slice != slice) {
            held.slice = -1;
            decode(slices_[slice].frame, held.pixels);
            held.slice = slice;
        }
        return held.pixels.data();
    }

    void read_part(int worker, std::int64_t frame, const Region& part, const VoxelSpan& into) override {
        const Sample& sample = samples_[part.start.z];
        const std::int64_t slice = sample.position * info().times + frame % info().times;
        const std::int64_t stride = info().channels;
        const std::int64_t row = info().extent.x * stride;
        const std::int64_t first = part.start.y * row + part.start.x * stride + frame / info().times;
        Reader& reader = readers_[worker];
        if (reader[1].slice == slice) std::swap(reader[0], reader[1]);

        if (sample.weight_of_next == 0 && slices_[slice].rescale.is_identity() &&
            slices_[slice].frame.format.type == into.type) {
            const std::size_t size = size_of(into.type);
            return gather(pixels_of(slice, reader[0]) + first * size, {stride * size, row * size, 0}, into);
        }
        std::vector<double> values(part.extent.x);
        const auto add = [&](std::int64_t number, Decoded& held, std::int64_t at, double weight) {
            const Scaling rescale = slices_[number].rescale;
            visit_type(slices_[number].frame.format.type, [&]<class T>(T) {
                const T* from = reinterpret_cast<const T*>(pixels_of(number, held)) + at;
                for (std::size_t x = 0; x < values.size(); ++x) {
                    values[x] +=
                        weight * (static_cast<double>(from[x * stride]) * rescale.slope + rescale.intercept);
                }
            });
        };
        for (std::int64_t y = 0; y < part.extent.y; ++y) {
            std::ranges::fill(values, 0);
            add(slice, reader[0], first + y * row, 1 - sample.weight_of_next);
            if (sample.weight_of_next > 0)
                add(slice + info().times, reader[1], first + y * row, sample.weight_of_next);
            visit_type(into.type, [&]<class T>(T) {
                std::ranges::transform(values, reinterpret_cast<T*>(into.row(y, 0)), [](double value) {
                    return static_cast<T>(std::is_integral_v<T> ? std::rint(value) : value);
                });
            });
        }
    }

    std::vector<Slice> slices_;
    std::vector<Sample> samples_;
    std::vector<Reader> readers_;
};

void check_meaning(const Attributes& image, const std::string& path, const ReadOptions& options) {
    if (image.text(tag::image_type).find("MOSAIC") != std::string_view::npos) {
        throw FileError(fmt::format(
            "{} is a Siemens mosaic, with all slices tiled into one image; convert it with dcm2niix", path));
    }
    if (!image.text(tag::lut_descriptor).empty() ||
        image.text(tag::photometric_interpretation) == "PALETTE COLOR") {
        warn(options.on_warning, fmt::format("{} has a look-up table, which is not applied", path));
    }
}

}  // namespace
}  // namespace dicom

std::shared_ptr<Source> open_dicom(const std::string& path, const ReadOptions& options) {
    using namespace dicom;
    Series series = find_series(path, options);
    check_meaning(series.attributes, path, options);
    Grid grid = arrange(series, path, options);

    const PixelFormat& format = series.slices[0].frame.format;
    VolumeInfo info{.extent = {format.columns, format.rows, static_cast<std::int64_t>(grid.samples.size())},
                    .type = real_type(series.slices),
                    .geometry = grid.geometry,
                    .times = grid.times,
                    .channels = format.samples,
                    .time_step = grid.time_step,
                    .metadata = {{"info.format", "DICOM"}, {"info.series", series.label}}};
    read_meaning(series.attributes, info);
    if (grid.tilt >= 0.05) info.metadata["info.gantry tilt"] = fmt::format("{:.1f} degrees", grid.tilt);
    constexpr std::array encodings{"raw", "RLE", "JPEG", "JPEG-LS", "JPEG 2000"};  // by Compression
    info.metadata["info.encoding"] = encodings.at(static_cast<std::size_t>(format.compression));
    for (const Carried& attribute : carried) {
        const std::string_view value = series.attributes.text(attribute.tag);
        if (!value.empty()) info.metadata[fmt::format("dicom.{}", attribute.keyword)] = value;
    }
    if (series.attributes.text(tag::photometric_interpretation) == "MONOCHROME1") {
        info.metadata["dicom.PhotometricInterpretation"] = "MONOCHROME1";
    }
    std::vector<std::string> files;
    if (!is_folder(path)) files.push_back(path);
    for (const Slice& slice : series.slices) {
        if (slice.frame_number == 0 && slice.frame.path != path) files.push_back(slice.frame.path);
    }
    return std::make_shared<DicomSource>(std::move(info), files, std::move(series.slices),
                                         std::move(grid.samples));
}

}  // namespace volfilter::io
