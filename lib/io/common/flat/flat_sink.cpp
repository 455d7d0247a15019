#include "io/common/flat/flat_sink.hpp"

#include <cmath>
#include <utility>

#include "io/common/flat/common.hpp"
#include "io/common/flat/companions.hpp"
#include "io/common/messages.hpp"
#include "platform/pending_file.hpp"
#include "platform/readers.hpp"
#include "platform/system.hpp"
#include "stores/voxel_file.hpp"

namespace volfilter::io::flat {
namespace {

/// Values that are converted, swapped or interleaved at a time.
constexpr std::size_t batch = 8192;

void to_doubles(const std::byte* from, PixelType type, std::span<double> to) {
    visit_type(type, [&]<class T>(T value) {
        for (std::size_t i = 0; i < to.size(); ++i) {
            std::memcpy(&value, from + i * sizeof value, sizeof value);
            to[i] = static_cast<double>(value);
        }
    });
}

/// Returns the first value that the type does not hold, if there is one.
std::optional<double> from_doubles(std::span<const double> from, PixelType type, double limit,
                                   std::byte* to) {
    const double low = std::max(lowest_value(type), -limit);
    const double high = std::min(highest_value(type), limit);
    return visit_type(type, [&]<class T>(T) -> std::optional<double> {
        for (std::size_t i = 0; i < from.size(); ++i) {
            const bool special = std::is_floating_point_v<T> && !std::isfinite(from[i]);
            if (!special && !(from[i] >= low && from[i] <= high)) return from[i];
            const auto value = static_cast<T>(from[i]);
            if (!special && static_cast<double>(value) != from[i]) return from[i];
            std::memcpy(to + i * sizeof value, &value, sizeof value);
        }
        return std::nullopt;
    });
}

/// Copies values to places that lie `step` bytes apart.
void spread(std::span<const std::byte> values, PixelType type, std::size_t step, std::byte* to) {
    visit_type(type, [&]<class T>(T) {
        for (std::size_t i = 0; i < values.size() / sizeof(T); ++i)
            std::memcpy(to + i * step, &values[i * sizeof(T)], sizeof(T));
    });
}

/// One output, from `begin` to `commit`.
class Writer {
public:
    Writer(const Destination& destination, const VolumeInfo& info, Encoded encoded)
        : destination_(destination),
          encoded_(std::move(encoded)),
          stored_{info.extent},
          given_type_(info.type) {
        stored_.type = encoded_.stored_type.value_or(info.type);
        stored_.times = encoded_.late_header ? 1 : info.times;
        stored_.channels = info.frames() / stored_.times;
        interleaves_ = encoded_.late_header || (encoded_.interleaves && info.channels > 1);
        swaps_ = encoded_.big_endian != host_is_big_endian && size_of(stored_.type) > 1;
        if (stored_.type != given_type_ || encoded_.needs_range) values_.resize(batch);
        if (!values_.empty() || swaps_ || interleaves_) prepared_.resize(batch * size_of(stored_.type));
        if (interleaves_)
            woven_.resize(std::max(woven_block_bytes(stored_), size_of(stored_.type) * stored_.channels));
        open_files(info.readers);
        begin_body();
    }

    Layout layout() const {
        const std::size_t buffers = values_.size() * sizeof(double) + prepared_.size() + woven_.size();
        return {.access = placed_ != nullptr ? Access::random : Access::sequential,
                .working_memory = buffers + (deflater_ ? deflater_->working_memory() : 0)};
    }

    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) {
        const Extent& n = stored_.extent;
        if (encoded_.late_header) encoded_.late_header->survey(frame, region, voxels);
        if (placed_ != nullptr && prepared_.empty()) {
            return VoxelFile{*placed_, offset_, stored_}.write(frame, region, voxels);
        }
        // The longest runs that are unbroken both in the file and in memory.
        const bool rows_adjoin = region.extent.x == n.x && voxels.row_pitch == voxels.row_bytes();
        const bool slices_adjoin = rows_adjoin && region.extent.y == n.y && voxels.is_packed();
        const std::int64_t rows = rows_adjoin ? region.extent.y : 1;
        const std::int64_t slices = slices_adjoin ? region.extent.z : 1;
        for (std::int64_t z = 0; z < region.extent.z; z += slices) {
            for (std::int64_t y = 0; y < region.extent.y; y += rows) {
                const Index at = region.start + Index{0, y, z};
                write_run(((frame * n.z + at.z) * n.y + at.y) * n.x + at.x, region.extent.x * rows * slices,
                          voxels.row(y, z));
            }
        }
    }

    void flush() {
        if (std::exchange(flushed_, true)) return;
        if (encoded_.late_header)
            (data_ ? main_->file() : *body_).write(as_bytes(encoded_.late_header->text()));
        if (scratch_) append_woven();
        if (placed_ == body_) {
            body_->write_at(offset_ + stored_.bytes(), as_bytes(encoded_.footer));
        } else {
            if (!scratch_ && appended_ != stored_.bytes() / size_of(stored_.type)) out_of_order();
            append(as_bytes(encoded_.footer));
        }
        if (deflater_) summary_.compressed_bytes = deflater_->finish();
        if (encoded_.amend && main_ && main_->file().is_regular() && !encoded_.compresses_header) {
            encoded_.amend(encoded_.header, summary_);
            main_->file().write_at(0, as_bytes(encoded_.header));
        }
        if (data_) data_->seal();
        if (main_) main_->seal();
    }

    void commit() {
        flush();
        // The data goes first, so that a new header never describes old voxels.
        if (data_) data_->commit();
        try {
            if (main_) main_->commit();
        } catch (const FileError& error) {
            if (!data_) throw;
            refuse("{}\n{} was replaced already, and has no header to match", error.what(),
                   destination_.data_path);
        }
    }

private:
    void open_files(Readers readers) {
        if (destination_.path == "-") {
            if (system::is_terminal(1)) {
                throw ArgumentError(
                    "the output - is standard output, which is a terminal; pipe or redirect it");
            }
            body_ = &standard_output_.emplace(File::standard_output());
            return;
        }
        require_side_by_side(destination_);
        // Two files stay as private as the earlier header, even if the data changes its name.
        if (!destination_.data_path.empty()) readers = intersection(readers, readers_of(destination_.path));
        body_ = &main_.emplace(destination_.path, readers).file();
        if (!destination_.data_path.empty()) body_ = &data_.emplace(destination_.data_path, readers).file();
    }

    void begin_body() {
        const auto header = as_bytes(encoded_.header);
        if (!encoded_.compresses_header) {
            (data_ ? main_->file() : *body_).write(header);
        } else if (data_) {
            Deflater alone(main_->file(), encoded_.compression, header.size());
            alone.write(header);
            alone.finish();
        }

        if (encoded_.compression != Compression::none) {
            deflater_.emplace(*body_, encoded_.compression, stored_.bytes());
            if (encoded_.compresses_header && !data_) deflater_->write(header);
        } else if (main_ && body_->is_regular() && !encoded_.late_header && !prefers_scratch()) {
            placed_ = body_;
            offset_ = data_ ? 0 : header.size();
        }
        // Channels arrive one after another, so a stream that interleaves them is put together on disk.
        if (interleaves_ && placed_ == nullptr) placed_ = &scratch_.emplace(File::scratch(scratch_folder()));
        if (placed_ != nullptr) placed_->reserve(offset_ + stored_.bytes());
    }

    std::filesystem::path scratch_folder() const { return system::scratch_folder(destination_.scratch); }

    /// Weaving channels in as they come goes over the whole file once for each.
    bool prefers_scratch() const {
        return interleaves_ && stored_.channels > 4 &&
               system::has_room_to_spare(scratch_folder(), stored_.bytes());
    }

    [[noreturn]] void out_of_order() const {
        throw ArgumentError(fmt::format("{} must be given every row once, in order", body_->name()));
    }

    void append(std::span<const std::byte> bytes) {
        deflater_ ? deflater_->write(bytes) : body_->write(bytes);
    }

    /// `first` counts voxels, frame after frame.
    void write_run(std::uint64_t first, std::size_t count, const std::byte* voxels) {
        if (placed_ == nullptr && std::exchange(appended_, first + count) != first) out_of_order();
        if (prepared_.empty()) return append({voxels, count * size_of(given_type_)});
        for (std::size_t done = 0; done < count; done += batch) {
            const auto bytes = prepare(voxels + done * size_of(given_type_), std::min(batch, count - done));
            if (interleaves_ && !scratch_) {
                weave(first + done, bytes);
            } else if (placed_ != nullptr) {
                placed_->write_at(offset_ + (first + done) * size_of(stored_.type), bytes);
            } else {
                append(bytes);
            }
        }
    }

    /// The voxels in the file's type and byte order.
    std::span<const std::byte> prepare(const std::byte* voxels, std::size_t count) {
        const auto bytes = std::span(prepared_).first(count * size_of(stored_.type));
        const auto values = std::span(values_).first(values_.empty() ? 0 : count);
        to_doubles(voxels, given_type_, values);
        for (const double value : values) {
            // Adding zero makes -0 into 0, so that the result does not depend on which came first.
            summary_.least = std::min(summary_.least, value + 0.0);
            summary_.greatest = std::max(summary_.greatest, value + 0.0);
        }
        // Larger integers were rounded on their way to double.
        const double limit = is_integer(given_type_) ? 0x1p53 - 1 : highest_value(given_type_);
        if (stored_.type == given_type_) {
            std::memcpy(bytes.data(), voxels, bytes.size());
        } else if (const auto misfit = from_doubles(values, stored_.type, limit, bytes.data())) {
            refuse(
                "{0} cannot hold {1}, and the value {2} does not fit {3}; add the step 'cast {3}', or write "
                "NIfTI",
                destination_.path, to_string(given_type_), *misfit, to_string(stored_.type));
        }
        if (swaps_) swap_bytes(bytes, size_of(stored_.type));
        return bytes;
    }

    /// Puts one channel's values between those of the others.
    void weave(std::uint64_t first, std::span<const std::byte> values) {
        const std::size_t size = size_of(stored_.type);
        const std::size_t step = size * stored_.channels;
        const std::uint64_t per_channel = voxel_count(stored_.extent) * stored_.times;
        std::uint64_t at = offset_ + first % per_channel * step + first / per_channel * size;
        while (!values.empty()) {
            const std::size_t count = std::min(values.size() / size, (woven_.size() - size) / step + 1);
            const auto part = std::span(woven_).first((count - 1) * step + size);
            placed_->read_at(at, part);
            spread(values.first(count * size), stored_.type, step, part.data());
            placed_->write_at(at, part);
            at += count * step;
            values = values.subspan(count * size);
        }
    }

    /// From the scratch file, which holds one channel after another.
    void append_woven() {
        const std::size_t size = size_of(stored_.type);
        const std::size_t step = size * stored_.channels;
        const std::uint64_t per_channel = voxel_count(stored_.extent) * stored_.times;
        const std::size_t most = std::min(woven_.size() / step, batch);
        for (std::uint64_t first = 0; first < per_channel; first += most) {
            const auto values =
                std::span(prepared_).first(std::min<std::uint64_t>(most, per_channel - first) * size);
            for (std::int64_t channel = 0; channel < stored_.channels; ++channel) {
                scratch_->read_at((channel * per_channel + first) * size, values);
                spread(values, stored_.type, step, &woven_[channel * size]);
            }
            append(std::span(woven_).first(values.size() * stored_.channels));
        }
    }

    const Destination& destination_;
    Encoded encoded_;
    VolumeInfo stored_;
    PixelType given_type_;
    bool interleaves_ = false;
    bool swaps_ = false;

    std::optional<PendingFile> main_;
    std::optional<PendingFile> data_;
    std::optional<File> standard_output_;
    std::optional<File> scratch_;
    File* body_ = nullptr;  // where the voxels end up
    File* placed_ =
        nullptr;  // where they are written by position, from `offset_` on; null if they are appended
    std::uint64_t offset_ = 0;
    std::uint64_t appended_ = 0;  // voxels
    bool flushed_ = false;
    std::optional<Deflater> deflater_;

    std::vector<double> values_;
    std::vector<std::byte> prepared_;  // empty if voxels are stored as they come
    std::vector<std::byte> woven_;
    Summary summary_;
};

class FlatSink final : public Sink {
public:
    FlatSink(Destination destination, std::function<Encoded(const VolumeInfo&)> encode)
        : destination_(std::move(destination)), encode_(std::move(encode)) {}

    bool holds_scaling() const override { return destination_.holds_scaling; }

    void begin(const VolumeInfo& info) override {
        writer_.reset();
        info.validate();
        writer_ = std::make_unique<Writer>(destination_, info, encode_(info));
    }

    Layout layout() const override { return writer_ ? writer_->layout() : Layout{}; }

    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        writer().write(frame, region, voxels);
    }

    void flush() override { writer().flush(); }
    void commit() override {
        const std::optional<std::string> outdated = outdated_data(destination_);
        writer().commit();
        writer_.reset();
        if (std::error_code ignored; outdated) std::filesystem::remove(*outdated, ignored);
    }

    void discard() noexcept override { writer_.reset(); }

    std::vector<std::string> files() const override {
        if (destination_.path == "-") return {};
        if (destination_.data_path.empty()) return {destination_.path};
        std::vector<std::string> paths{destination_.path, destination_.data_path};
        if (destination_.is_named_by_data) std::swap(paths[0], paths[1]);
        if (std::optional<std::string> outdated = outdated_data(destination_)) paths.push_back(*outdated);
        return paths;
    }
    std::optional<std::string> foreign_file() const override { return foreign_companion(destination_); }

private:
    Writer& writer() {
        if (!writer_) throw ArgumentError(fmt::format("the sink for {} has not begun", destination_.path));
        return *writer_;
    }

    Destination destination_;
    std::function<Encoded(const VolumeInfo&)> encode_;
    std::unique_ptr<Writer> writer_;
};

}  // namespace

std::shared_ptr<Sink> flat_sink(Destination destination, const WriteOptions& options,
                                std::function<Encoded(const VolumeInfo&)> encode) {
    destination.scratch = options.scratch;
    return std::make_shared<FlatSink>(std::move(destination), std::move(encode));
}

}  // namespace volfilter::io::flat
