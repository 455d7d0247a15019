// A stack of slices, perhaps at several times: what CT, MR and PET give.

#include <algorithm>
#include <numbers>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/chunked/chunked_source.hpp"
#include "io/common/gather.hpp"
#include "io/common/messages.hpp"
#include "io/dicom/carried.hpp"
#include "io/dicom/pixels/decoder.hpp"
#include "io/dicom/reading/clock.hpp"
#include "io/dicom/reading/grid.hpp"

namespace volfilter::io::dicom {
namespace {

/// The narrowest type that holds whatever the stored bits of any slice can come to.
PixelType real_type(const std::vector<Slice>& slices) {
    using enum PixelType;
    const auto own_type = [](const Slice& slice) {
        return slice.values.table ? slice.values.table->type : slice.frame.format().type;
    };
    const PixelType first = own_type(slices[0]);
    bool unchanged = true;
    bool whole = true;
    bool wide = false;
    double lowest = 0;
    double highest = 0;
    for (const Slice& slice : slices) {
        const PixelType type = own_type(slice);
        const int bits = slice.values.table ? 16 : slice.frame.format().bits_stored;
        const auto [slope, intercept] = slice.values.rescale;
        unchanged = unchanged && slice.values.rescale.is_identity() && type == first;
        whole = whole && is_integer(type) && slope == std::rint(slope) && intercept == std::rint(intercept);
        wide = wide || (type != float32 && bits > 24);
        const double count = std::ldexp(1, bits);
        const double least = lowest_value(type) < 0 ? -count / 2 : 0;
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

class StackSource final : public ChunkedSource {
public:
    StackSource(VolumeInfo info, const std::vector<std::string>& files, std::vector<Slice> slices,
                std::vector<Sample> samples, const std::string& scratch)
        : ChunkedSource(std::move(info), files.at(0), files),
          slices_(std::move(slices)),
          samples_(std::move(samples)),
          decoder_(scratch) {
        std::size_t most = 0;
        for (const Slice& slice : slices_) most = std::max(most, FrameDecoder::bytes_for(slice.frame));
        const bool blends =
            std::ranges::any_of(samples_, [](const Sample& sample) { return sample.weight_of_next > 0; });
        const Extent& extent = this->info().extent;
        // One worker decodes a mosaic, for all of its slices.
        const bool is_mosaic = slices_[0].frame.format().columns > extent.x;
        readers_.resize(set_chunks({extent.x, extent.y, is_mosaic ? extent.z : 1},
                                   most * (blends ? 2 : 1) + extent.x * sizeof(double)));
    }

private:
    /// A slice and the one after it.
    using Reader = std::array<Decoded, 2>;

    /// The value at a pixel of the slice, and those after it, `samples` apart.
    const std::byte* first_of(const Slice& slice, Decoded& held, std::int64_t x, std::int64_t y,
                              std::int64_t channel) {
        const PixelFormat& format = slice.frame.format();
        const std::int64_t pixel = (slice.top + y) * format.columns + slice.left + x;
        return decoder_.pixels(slice.frame, held) +
               (pixel * format.samples + (format.samples > 1 ? channel : 0)) * size_of(format.type);
    }

    static void add_row(const Slice& slice, const std::byte* first, std::int64_t channel, double weight,
                        std::vector<double>& sums) {
        const std::size_t stride = slice.frame.format().samples;
        const Scaling rescale = slice.values.rescale;
        visit_type(slice.frame.format().type, [&]<class T>(T) {
            const T* from = reinterpret_cast<const T*>(first);
            if (const Table* table = slice.values.table.get()) {
                for (std::size_t x = 0; x < sums.size(); ++x)
                    sums[x] += weight * table->at(static_cast<double>(from[x]), channel);
                return;
            }
            for (std::size_t x = 0; x < sums.size(); ++x)
                sums[x] +=
                    weight * (static_cast<double>(from[x * stride]) * rescale.slope + rescale.intercept);
        });
    }

    void read_slice(Reader& reader, std::int64_t frame, const Index& start, const VoxelSpan& into) {
        const Sample& sample = samples_[start.z];
        const Slice* const slice = &slices_[sample.position * info().times + frame % info().times];
        const std::int64_t channel = frame / info().times;
        const PixelFormat& format = slice->frame.format();
        if (reader[1].frame != nullptr && reader[1].frame->is(slice->frame)) std::swap(reader[0], reader[1]);

        if (sample.weight_of_next == 0 && slice->values.is_identity() && format.type == into.type) {
            const std::size_t stride = format.samples * size_of(into.type);
            return gather(first_of(*slice, reader[0], start.x, start.y, channel),
                          {stride, format.columns * stride, 0}, into);
        }
        std::vector<double> values(into.extent.x);
        for (std::int64_t y = 0; y < into.extent.y; ++y) {
            const auto add = [&](const Slice& from, Decoded& held, double weight) {
                add_row(from, first_of(from, held, start.x, start.y + y, channel), channel, weight, values);
            };
            std::ranges::fill(values, 0);
            add(*slice, reader[0], 1 - sample.weight_of_next);
            if (sample.weight_of_next > 0) add(slice[info().times], reader[1], sample.weight_of_next);
            visit_type(into.type, [&]<class T>(T) {
                std::ranges::transform(values, reinterpret_cast<T*>(into.row(y, 0)), [](double value) {
                    return static_cast<T>(std::is_integral_v<T> ? std::rint(value) : value);
                });
            });
        }
    }

    void read_part(int worker, std::int64_t frame, const Region& part, const VoxelSpan& into) override {
        for (std::int64_t z = 0; z < part.extent.z; ++z) {
            read_slice(readers_[worker], frame, part.start + Index{0, 0, z},
                       into.part({{0, 0, z}, {part.extent.x, part.extent.y, 1}}));
        }
    }

    std::vector<Slice> slices_;
    std::vector<Sample> samples_;
    FrameDecoder decoder_;
    std::vector<Reader> readers_;
};

int channels_of(const Slice& slice) {
    return slice.values.table ? slice.values.table->channels : slice.frame.format().samples;
}

SourceImages source_images(const Series& series, const VolumeInfo& info) {
    SourceImages source{std::string(series.attributes.text(tag::sop_class_uid)),
                        std::string(series.attributes.text(tag::series_instance_uid)),
                        info.meaning.frame_of_reference,
                        series.plane,
                        info.extent.x,
                        info.extent.y,
                        {}};
    for (std::size_t i = 0; i < series.slices.size(); i += info.times) {
        const Slice& slice = series.slices[i];
        source.images.push_back({slice.identity, slice.frame.file->frames > 1 ? slice.frame.number + 1 : 0,
                                 slice.position.value_or(Point{}),
                                 slice.frame.format().columns == info.extent.x});
    }
    return source;
}

/// Where the bed moved, the slices of a time point differ in these, and a derived image has no one value.
std::vector<PetFrame> pet_frames(const Series& series, std::int64_t times) {
    std::vector<PetFrame> frames;
    for (std::size_t i = 0; i < series.slices.size(); ++i) {
        const Slice& slice = series.slices[i];
        const PetFrame own{slice.moment.reference_time * 1000, slice.counting[0], slice.counting[1]};
        if (std::ssize(frames) < times) frames.push_back(own);
        if (own != frames[i % times]) return {};
    }
    return frames;
}

void require_one_unit(const std::vector<Slice>& slices, const std::string& path, const ReadOptions& options,
                      VolumeInfo& info) {
    const auto other = std::ranges::adjacent_find(slices, std::not_equal_to(), &Slice::unit);
    if (other == slices.end() || info.content != Content::intensity) return;
    const auto name = [](const Slice& slice) { return slice.unit.empty() ? "none" : printable(slice.unit); };
    refuse_unless_lenient(
        options,
        fmt::format("the slices of {} differ in their unit: {} has {}, and {} has {}", path,
                    other[0].frame.path(), name(other[0]), other[1].frame.path(), name(other[1])),
        "reads their values with no unit");
    info.meaning.unit.clear();
}

/// The first image's attributes do not speak for the series where its slices differ.
void drop_what_varies(const std::vector<Slice>& slices, VolumeInfo& info) {
    const Slice& first = slices.front();
    const std::vector<std::string_view> usual = text::split(first.settings, '\n');
    for (const Slice& slice : slices) {
        if (slice.contrast[0] != first.contrast[0]) info.metadata.erase("dicom.InversionTime");
        if (slice.settings == first.settings) continue;
        const std::vector<std::string_view> own = text::split(slice.settings, '\n');
        for (std::size_t i = 0; i < volume_settings.size(); ++i) {
            if (own.at(i) != usual.at(i))
                info.metadata.erase(fmt::format("dicom.{}", volume_settings[i].second));
        }
    }
}

}  // namespace

std::shared_ptr<Source> open_stack(Series series, const std::string& path, const ReadOptions& options) {
    pick_level(1, path, options);
    Grid grid = arrange(series, path, options);
    VolumeInfo info{.extent = {series.summary.columns, series.summary.rows, std::ssize(grid.samples)},
                    .type = real_type(series.slices),
                    .geometry = grid.geometry,
                    .times = grid.times,
                    .channels = channels_of(series.slices[0])};
    if (info.channels == 3) info.content = Content::colour;
    describe_times(series, info);
    describe(series, info);
    require_one_unit(series.slices, path, options, info);
    if (info.content == Content::labels || info.content == Content::mask) {
        for (Sample& sample : grid.samples)
            sample = {sample.position + (sample.weight_of_next > 0.5 ? 1 : 0)};
    }
    if (grid.is_placed && info.geometry.spacing_known) {
        const Affine& affine = info.geometry.affine;
        const Point step = mirrored({affine[0][2], affine[1][2], affine[2][2]});
        const Point normal = series.plane.normal();
        const double tilt = std::atan2(norm(cross(step, normal)), dot(step, normal)) * 180 / std::numbers::pi;
        if (tilt >= 0.05) info.metadata["info.gantry tilt"] = fmt::format("{:.1f} degrees", tilt);
        source_images(series, info).store(info);
    }
    drop_what_varies(series.slices, info);
    if (series.summary.modality == "PT") store_pet_frames(pet_frames(series, info.times), info);
    const std::vector<std::string> files = files_of(series, path);
    return std::make_shared<StackSource>(std::move(info), files, std::move(series.slices),
                                         std::move(grid.samples), options.scratch);
}

}  // namespace volfilter::io::dicom
