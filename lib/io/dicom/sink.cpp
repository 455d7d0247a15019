// One rescale and one window serve the whole series, and both depend on every voxel. So the voxels wait in a
// scratch file, and the slices are written at the end.

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/chunked/folder.hpp"
#include "io/common/losses.hpp"
#include "io/dicom/derived.hpp"
#include "io/dicom/dicom.hpp"
#include "platform/pending_file.hpp"
#include "platform/pending_folder.hpp"

namespace volfilter::io {
namespace dicom {
namespace {

class DicomSink final : public Sink {
public:
    DicomSink(std::string path, WriteOptions options)
        : path_(std::move(path)), options_(std::move(options)) {}

    std::vector<std::string> files() const override { return {path_}; }
    std::optional<std::string> foreign_file() const override {
        return holds_an_output() ? first_entry(false) : std::nullopt;
    }
    Layout layout() const override {
        return {.access = Access::sequential, .working_memory = slice_voxels() * (size_of(info_.type) + 4)};
    }

    void begin(const VolumeInfo& info) override {
        info_ = info;
        values_ = {};
        series_ = std::make_unique<DerivedSeries>(info, path_);
        require_replaceable();
        warn_of_lost_metadata(info, "dicom.", path_, options_);
        if (info.extent.z * info.times == 1 && text::lower(path_).ends_with(".dcm") && !is_folder(path_)) {
            file_ = std::make_unique<PendingFile>(path_, info.readers);
            waiting_ =
                std::make_unique<File>(File::scratch(std::filesystem::absolute(path_).parent_path(), path_));
        } else {
            folder_ = std::make_unique<PendingFolder>(path_, info.readers);
            waiting_ = std::make_unique<File>(folder_->scratch());
        }
    }

    void write(std::int64_t /*frame*/, const Region& region, const ConstVoxelSpan& voxels) override {
        const std::int64_t rows = voxels.row_pitch == voxels.row_bytes() ? region.extent.y : 1;
        for (std::int64_t z = 0; z < region.extent.z; ++z) {
            for (std::int64_t y = 0; y < region.extent.y; y += rows) {
                visit_type(voxels.type, [&]<class T>(T) {
                    const std::span run(reinterpret_cast<const T*>(voxels.row(y, z)), rows * region.extent.x);
                    values_.add(run);
                    waiting_->write(std::as_bytes(run));
                });
            }
        }
    }

    void flush() override {
        if (waiting_) write_waiting_slices();
        if (file_) file_->seal();
        if (folder_) folder_->seal();
    }

    void write_waiting_slices() {
        if (values_.lowest > values_.highest) values_.lowest = values_.highest = 0;
        const Scaling rescale = choose_rescale();
        std::vector<std::uint16_t> stored(slice_voxels());
        std::vector<std::byte> slice(slice_voxels() * size_of(info_.type));
        for (std::int64_t i = 0; i < info_.extent.z * info_.times; ++i) {
            waiting_->read_at(i * slice.size(), slice);
            visit_type(info_.type, [&]<class T>(T) {
                std::ranges::transform(std::span(reinterpret_cast<const T*>(slice.data()), stored.size()),
                                       stored.begin(), [&](T value) {
                                           const auto number = static_cast<double>(value);
                                           const double real = number >= values_.lowest
                                                                   ? std::min(number, values_.highest)
                                                                   : values_.lowest;
                                           return static_cast<std::uint16_t>(
                                               std::lrint((real - rescale.intercept) / rescale.slope));
                                       });
            });
            const std::string bytes =
                series_->file(i / info_.extent.z, i % info_.extent.z, std::as_bytes(std::span(stored)),
                              values_.lowest, values_.highest);
            if (file_) file_->file().write(std::as_bytes(std::span(bytes)));
            if (folder_)
                folder_->write(fmt::format("slice-{:05}.dcm", i + 1), std::as_bytes(std::span(bytes)));
        }
        require_replaceable();
        waiting_.reset();
    }

    void commit() override {
        flush();
        if (file_) file_->commit();
        if (folder_) folder_->commit();
        discard();
    }

    void discard() noexcept override {
        waiting_.reset();
        file_.reset();
        folder_.reset();
    }

private:
    /// Of the finite values.
    struct Values {
        double lowest = std::numeric_limits<double>::infinity();
        double highest = -std::numeric_limits<double>::infinity();
        bool whole = true;
        bool finite = true;

        template <class T>
        void add(std::span<const T> run) {
            for (const T value : run) {
                if constexpr (std::is_floating_point_v<T>) {
                    finite = finite && std::isfinite(value);
                    if (!std::isfinite(value)) continue;
                    whole = whole && value == std::rint(value);
                }
                lowest = std::min(lowest, static_cast<double>(value));
                highest = std::max(highest, static_cast<double>(value));
            }
        }
    };

    std::size_t slice_voxels() const { return info_.extent.x * info_.extent.y; }

    Scaling choose_rescale() {
        const double range = values_.highest - values_.lowest;
        const bool fits_signed = values_.whole && values_.lowest >= -32768 && values_.highest <= 32767 &&
                                 lowest_value(info_.type) < 0;
        const bool fits_unsigned = values_.whole && values_.lowest >= 0 && values_.highest <= 65535;
        Scaling rescale;
        if (!fits_signed && !fits_unsigned) rescale.intercept = values_.lowest;
        if (range > 65535 || (!values_.whole && range > 0)) {
            rescale.slope = range / 65535;
            warn(options_.on_warning,
                 fmt::format("DICOM holds 16 bits: {} stores {:g} to {:g} in steps of {:.3g}", path_,
                             values_.lowest, values_.highest, rescale.slope));
        }
        if (!values_.finite) {
            warn(options_.on_warning,
                 fmt::format("DICOM holds no NaN or infinity: in {} they lie at the ends of the range",
                             path_));
        }
        series_->set_values(fits_signed, rescale);
        return rescale;
    }

    /// An entry of the output's folder that is a slice of an earlier output, or one that is not.
    std::optional<std::string> first_entry(bool is_own) const {
        if (!is_folder(path_)) return std::nullopt;
        return find_in_folder(path_, [&](const std::filesystem::path& entry) -> std::optional<std::string> {
            const std::string name = entry.filename();
            const bool is_slice =
                name.starts_with("slice-") &&
                name.substr(std::min(name.find_first_not_of("0123456789", 6), name.size())) == ".dcm" &&
                first_bytes(entry, 512).find(implementation_uid) != std::string::npos;
            return is_slice == is_own ? std::optional(entry) : std::nullopt;
        });
    }

    bool holds_an_output() const { return first_entry(true).has_value(); }

    /// Not even force replaces a folder of scans.
    void require_replaceable() const {
        const std::optional<std::string> other = holds_an_output() ? std::nullopt : first_entry(false);
        if (!other) return;
        throw FileError(fmt::format(
            "cannot write {}: that folder holds {}, which volfilter did not write; choose another name",
            path_, std::filesystem::path(*other).filename().string()));
    }

    std::string path_;
    WriteOptions options_;
    VolumeInfo info_;
    Values values_;
    std::unique_ptr<DerivedSeries> series_;
    std::unique_ptr<File> waiting_;
    std::unique_ptr<PendingFile> file_;  // either this or the next
    std::unique_ptr<PendingFolder> folder_;
};

}  // namespace
}  // namespace dicom

std::shared_ptr<Sink> create_dicom(const std::string& path, const WriteOptions& options) {
    return std::make_shared<dicom::DicomSink>(path, options);
}

}  // namespace volfilter::io
