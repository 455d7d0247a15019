// One file, with a frame of bits for each segment in each slice that it touches.

#include <algorithm>
#include <cmath>
#include <map>

#include "core/cancelling.hpp"
#include "io/common/messages.hpp"
#include "io/dicom/dicom.hpp"
#include "io/dicom/writing/segmented.hpp"
#include "io/dicom/writing/spool.hpp"
#include "platform/pending_file.hpp"

namespace volfilter::io {
namespace dicom {
namespace {

/// Frames follow each other with no padding, the first pixel in the lowest bit.
class BitWriter {
public:
    explicit BitWriter(File& file) : file_(file) {}

    void put(bool bit) {
        word_ |= std::uint64_t{bit} << count_;
        if (++count_ < 64) return;
        words_.push_back(std::exchange(word_, 0));
        count_ = 0;
        if (words_.size() == 8192) drain();
    }

    /// Pads to an even number of bytes.
    void finish() {
        drain();
        file_.write(std::as_bytes(std::span(&word_, 1)).first((count_ + 15) / 16 * 2));
    }

private:
    void drain() {
        file_.write(std::as_bytes(std::span(words_)));
        words_.clear();
    }

    File& file_;
    std::vector<std::uint64_t> words_;
    std::uint64_t word_ = 0;
    unsigned count_ = 0;
};

class SegmentationSink final : public Sink {
public:
    SegmentationSink(std::string path, WriteOptions options)
        : path_(std::move(path)), options_(std::move(options)), reference_(Reference::open(options_)) {}

    std::vector<std::string> files() const override { return {path_}; }
    std::optional<std::string> foreign_file() const override {
        return reference_ ? reference_->file_at(path_) : std::nullopt;
    }
    Layout layout() const override {
        return {.access = Access::sequential,
                .working_memory = info_.frame_bytes() / info_.extent.z + slicing_bytes_ + (64 << 10)};
    }

    void begin(const VolumeInfo& info) override {
        if (info.content == Content::vectors || info.content == Content::colour)
            refuse("cannot write {}: a segmentation holds labels or masks, not {}", path_,
                   to_string(info.content));
        info_ = info;
        slices_of_.clear();
        if (reference_) reference_->admit(info_, path_);
        axis_ = axis_across_source(info_, reference_);
        info_ = sliced_along(axis_, std::move(info_));
        header_ = std::make_unique<SegmentationHeader>(info_, reference_, path_, options_);
        file_ = std::make_unique<PendingFile>(path_, info_.readers);
        waiting_ = std::make_unique<Spool>(scratch(), info);
        slicing_bytes_ = axis_ == 2 ? 0 : Spool::slicing_bytes + 2 * info.frame_bytes() / info.extent.z;
    }

    void write(std::int64_t channel, const Region& region, const ConstVoxelSpan& voxels) override {
        waiting_->add(voxels, [&](std::int64_t z, auto run) { note_all(channel, run, region.start.z + z); });
    }

    void flush() override {
        if (waiting_) write_file();
        if (file_) file_->seal();
    }

    void commit() override {
        flush();
        if (file_) file_->commit();
        discard();
    }

    void discard() noexcept override {
        waiting_.reset();
        file_.reset();
    }

private:
    /// A segment is one label of one channel.
    using Key = std::pair<std::int64_t, std::int64_t>;

    File scratch() const { return File::scratch(std::filesystem::absolute(path_).parent_path(), path_); }

    bool is_mask() const { return info_.content == Content::mask; }

    template <class T>
    std::int64_t label_of(T value) const {
        if (is_mask()) return 1;
        const auto real = static_cast<double>(value);
        if (!(real > 0 && real < 0x1p63 && real == std::rint(real))) {
            refuse(
                "cannot write {}: a segmentation holds labels or masks, and {} is no label; add a step such "
                "as threshold",
                path_, real);
        }
        return static_cast<std::int64_t>(value);
    }

    void note(std::int64_t channel, std::int64_t label, std::int64_t z) {
        std::vector<std::int64_t>& slices = slices_of_[{channel, label}];
        if (slices.empty() || slices.back() != z) slices.push_back(z);
        if (slices_of_.size() > 65535)
            refuse("cannot write {}: a segmentation holds at most 65535 segments", path_);
        // A scan would give a segment for each of its grey levels.
        if (slices_of_.size() > 255 && info_.content == Content::intensity) {
            refuse(
                "cannot write {}: the volume has hundreds of values, and is not known to hold labels; add "
                "the step "
                "treat-as labels if it does",
                path_);
        }
    }

    template <class T>
    void note_all(std::int64_t channel, std::span<const T> run, std::int64_t z) {
        T last = 0;
        for (const T value : run) {
            if (value != 0 && value != last) note(channel, label_of(value), z);
            if (value != 0) last = value;
        }
    }

    /// The voxels came in slices that cross the source's images.
    void slice_as_source() {
        waiting_->slice_along(axis_, scratch());
        slices_of_.clear();
        for (std::int64_t i = 0; i < info_.channels * info_.extent.z; ++i)
            waiting_->visit(i, [&](auto run) { note_all(i / info_.extent.z, run, i % info_.extent.z); });
    }

    Segment segment_for(const Key& key, bool is_whole_channel) const {
        const auto [channel, label] = key;
        const Meaning& meaning = info_.meaning;
        Segment segment{label};
        if (is_whole_channel && info_.content != Content::labels) {
            if (info_.channels > 1) segment.label = channel + 1;
            if (channel < std::ssize(meaning.channel_names)) segment.name = meaning.channel_names[channel];
            if (channel < std::ssize(meaning.channel_colours))
                segment.colour = meaning.channel_colours[channel];
        }
        if (const auto name = meaning.label_names.find(label); name != meaning.label_names.end())
            segment.name = name->second;
        if (const auto colour = meaning.label_colours.find(label); colour != meaning.label_colours.end())
            segment.colour = colour->second;
        return segment;
    }

    /// Empty frames keep what a reader could not otherwise know: empty channels, and the first and last
    /// slice.
    void add_empty_frames() {
        for (std::int64_t channel = 0; channel < info_.channels; ++channel) {
            const auto next = slices_of_.lower_bound({channel, 0});
            if (next == slices_of_.end() || next->first.first != channel) slices_of_[{channel, 1}] = {0};
        }
        for (const std::int64_t z : {std::int64_t{0}, info_.extent.z - 1}) {
            const auto has_it = [&](const auto& entry) {
                return std::ranges::binary_search(entry.second, z);
            };
            std::vector<std::int64_t>& first = slices_of_.begin()->second;
            if (std::ranges::none_of(slices_of_, has_it)) first.insert(std::ranges::lower_bound(first, z), z);
        }
    }

    void write_frame(const Key& key, std::int64_t z, BitWriter& bits) {
        const SegmentationHeader::Raster raster = header_->raster();
        const bool takes_all = is_mask();
        waiting_->visit(key.first * info_.extent.z + z, [&]<class T>(std::span<const T> slice) {
            const auto label = static_cast<T>(key.second);
            for (std::int64_t y = 0; y < raster.rows; ++y) {
                const T* row = slice.data() + raster.first + y * raster.row_step;
                for (std::int64_t x = 0; x < raster.columns; ++x) {
                    const T value = row[x * raster.column_step];
                    bits.put(takes_all ? value != 0 : value == label);
                }
            }
        });
    }

    void write_file() {
        if (axis_ != 2) slice_as_source();
        add_empty_frames();
        std::size_t frames = 0;
        for (const auto& [key, slices] : slices_of_) frames += slices.size();
        const std::size_t bytes = (frames * info_.extent.x * info_.extent.y + 15) / 16 * 2;
        if (bytes >= 0xFFFF'FFFF)
            refuse("cannot write {}: its {} frames would pass the 4GiB that DICOM allows", path_, frames);
        for (const auto& [key, slices] : slices_of_)
            header_->add(segment_for(key, std::ssize(slices_of_) == info_.channels), is_mask(), slices);
        const std::string header = header_->encode(bytes);
        file_->file().write(std::as_bytes(std::span(header)));
        BitWriter bits(file_->file());
        for (const auto& [key, slices] : slices_of_) {
            CancelScope::poll();
            for (const std::int64_t z : slices) write_frame(key, z, bits);
        }
        bits.finish();
        waiting_.reset();
    }

    std::string path_;
    WriteOptions options_;
    std::optional<Reference> reference_;
    int axis_ = 2;     // of the voxels that come in, which becomes z
    VolumeInfo info_;  // as it is written
    std::size_t slicing_bytes_ = 0;
    std::map<Key, std::vector<std::int64_t>> slices_of_;
    std::unique_ptr<SegmentationHeader> header_;
    std::unique_ptr<Spool> waiting_;
    std::unique_ptr<PendingFile> file_;
};

}  // namespace
}  // namespace dicom

std::shared_ptr<Sink> create_dicom_segmentation(const std::string& path, const WriteOptions& options) {
    return std::make_shared<dicom::SegmentationSink>(path, options);
}

}  // namespace volfilter::io
