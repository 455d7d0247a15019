// A folder with a file for each slice.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/text.hpp"
#include "io/common/chunked/folder.hpp"
#include "io/common/losses.hpp"
#include "io/common/messages.hpp"
#include "io/dicom/dataset/encode.hpp"
#include "io/dicom/dicom.hpp"
#include "io/dicom/writing/derived.hpp"
#include "io/dicom/writing/spool.hpp"
#include "platform/pending_file.hpp"
#include "platform/pending_folder.hpp"

namespace volfilter::io {
namespace dicom {
namespace {

class SeriesSink final : public Sink {
public:
    SeriesSink(std::string path, WriteOptions options)
        : path_(std::move(path)), options_(std::move(options)), reference_(Reference::open(options_)) {}

    std::vector<std::string> files() const override { return {path_}; }
    std::optional<std::string> foreign_file() const override {
        if (auto file = reference_ ? reference_->file_at(path_) : std::nullopt) return file;
        return holds_an_output() ? first_entry(false) : std::nullopt;
    }
    Layout layout() const override {
        return {.access = Access::sequential,
                .working_memory =
                    slice_voxels() *
                    (size_of(info_.type) +
                     2 * std::max<std::size_t>(info_.channels == 3 ? 3 * size_of(info_.type) : 0, 2))};
    }

    void begin(const VolumeInfo& info) override {
        info_ = info;
        values_ = {};
        if (reference_) reference_->admit(info_, path_);
        series_ = std::make_unique<DerivedSeries>(info_, reference_, path_, options_);
        require_replaceable();
        warn_of_lost_metadata(info, "dicom.", path_, options_);
        if (info.extent.z * info.times == 1 && text::lower(path_).ends_with(".dcm") && !is_folder(path_)) {
            file_ = std::make_unique<PendingFile>(path_, info_.readers);
            waiting_ = std::make_unique<Spool>(
                File::scratch(std::filesystem::absolute(path_).parent_path(), path_), info);
        } else {
            folder_ = std::make_unique<PendingFolder>(path_, info_.readers);
            waiting_ = std::make_unique<Spool>(folder_->scratch(), info);
        }
    }

    void write(std::int64_t /*frame*/, const Region& /*region*/, const ConstVoxelSpan& voxels) override {
        waiting_->add(voxels, [&](std::int64_t /*z*/, auto run) { values_.add(run); });
        if (!values_.finite) {
            refuse(
                "cannot write {}: DICOM holds no NaN or infinity; replace them, as by the step calc "
                "'where(isfinite(v), v, 0)'",
                path_);
        }
    }

    void flush() override {
        if (waiting_) write_waiting_slices();
        if (file_) file_->seal();
        if (folder_) folder_->seal();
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
    struct Range {
        double lowest = std::numeric_limits<double>::infinity();
        double highest = -std::numeric_limits<double>::infinity();
        bool whole = true;
        bool finite = true;

        template <class T>
        void add(std::span<const T> run) {
            for (const T value : run) {
                if constexpr (std::is_floating_point_v<T>) {
                    finite = finite && std::isfinite(value);
                    whole = whole && value == std::rint(value);
                }
                lowest = std::min(lowest, static_cast<double>(value));
                highest = std::max(highest, static_cast<double>(value));
            }
        }
    };

    std::size_t slice_voxels() const { return info_.extent.x * info_.extent.y; }

    bool is_signed() const {
        const bool fits = values_.whole && values_.lowest >= -32768 && values_.highest <= 32767;
        return series_->is_pet() ? values_.lowest < 0 : fits && lowest_value(info_.type) < 0;
    }

    /// From 16 bits to some of the values, or to all of them.
    Scaling rescale_for(const Range& values) const {
        const double least = is_signed() ? -32768 : 0;
        if (values_.whole && values_.lowest >= least && values_.highest <= least + 65535) return {};
        const double span = series_->is_pet() ? std::max(-values.lowest, values.highest) / (least + 65535)
                                              : values.highest / 65535 - values.lowest / 65535;
        const bool is_exact = !series_->is_pet() && values.whole && values.highest - values.lowest <= 65535;
        return {is_exact || span == 0 ? 1 : span, series_->is_pet() ? 0 : values.lowest};
    }

    void require_no_merging() const {
        const Scaling rescale = rescale_for(values_);
        // Past that, the 16 characters of an intercept no longer hold a whole number.
        if (rescale.slope == 1 && std::abs(rescale.intercept) < 1e14) return;
        if (info_.content == Content::labels) {
            refuse(
                "cannot write {}: labels from {:.0f} to {:.0f} do not fit the 16 bits of a DICOM image; end "
                "the name in .seg.dcm",
                path_, values_.lowest, values_.highest);
        }
        if (is_integer(info_.type) && info_.meaning.unit.empty() && !series_->is_pet()) {
            refuse(
                "cannot write {}: whole numbers from {:.0f} to {:.0f} do not fit the 16 bits of a DICOM "
                "image; add the "
                "step cast float32 to have them rounded",
                path_, values_.lowest, values_.highest);
        }
        warn(options_.on_warning, "DICOM holds 16 bits: {} stores {:g} to {:g} in steps of {:.3g}", path_,
             values_.lowest, values_.highest, rescale.slope);
    }

    void store_grey(std::int64_t slice, std::string& pixels) {
        pixels.resize(slice_voxels() * 2);
        waiting_->visit(slice, [&](auto run) {
            Range own;
            if (series_->is_pet()) own.add(run);
            const Scaling rescale = rescale_for(series_->is_pet() ? own : values_);
            series_->set_values(is_signed(), rescale, values_.lowest, values_.highest);
            std::ranges::transform(run, reinterpret_cast<std::uint16_t*>(pixels.data()), [&](auto value) {
                return static_cast<std::uint16_t>(
                    std::lrint((static_cast<double>(value) - rescale.intercept) / rescale.slope));
            });
        });
    }

    void store_colour(std::int64_t slice, std::string& pixels) {
        pixels.resize((slice_voxels() * 3 * size_of(info_.type) + 1) / 2 * 2);
        for (std::int64_t channel = 0; channel < 3; ++channel) {
            waiting_->visit(channel * info_.times * info_.extent.z + slice, [&](auto run) {
                for (std::size_t i = 0; i < run.size(); ++i)
                    std::memcpy(&pixels[(3 * i + channel) * sizeof run[i]], &run[i], sizeof run[i]);
            });
        }
    }

    void write_waiting_slices() {
        require_no_merging();
        std::string pixels;
        for (std::int64_t i = 0; i < info_.extent.z * info_.times; ++i) {
            info_.channels == 3 ? store_colour(i, pixels) : store_grey(i, pixels);
            const std::string bytes =
                series_->header(i / info_.extent.z, i % info_.extent.z, pixels.size()) + pixels;
            if (file_) file_->file().write(std::as_bytes(std::span(bytes)));
            if (folder_)
                folder_->write(fmt::format("slice-{:05}.dcm", i + 1), std::as_bytes(std::span(bytes)));
        }
        require_replaceable();
        waiting_.reset();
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
    std::optional<Reference> reference_;
    VolumeInfo info_;
    Range values_;
    std::unique_ptr<DerivedSeries> series_;
    std::unique_ptr<Spool> waiting_;
    std::unique_ptr<PendingFile> file_;  // either this or the next
    std::unique_ptr<PendingFolder> folder_;
};

}  // namespace
}  // namespace dicom

std::shared_ptr<Sink> create_dicom(const std::string& path, const WriteOptions& options) {
    return std::make_shared<dicom::SeriesSink>(path, options);
}

}  // namespace volfilter::io
