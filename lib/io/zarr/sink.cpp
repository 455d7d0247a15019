#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "core/tiling.hpp"
#include "io/common/chunked/chunked_source.hpp"
#include "io/common/chunked/folder.hpp"
#include "io/zarr/foreign.hpp"
#include "io/zarr/layout.hpp"
#include "io/zarr/pyramid.hpp"
#include "io/zarr/zarr.hpp"
#include "platform/pending_file.hpp"
#include "platform/pending_folder.hpp"
#include "platform/readers.hpp"

namespace volfilter::io {
namespace fs = std::filesystem;
namespace {

/// As many voxels as 64^3, but flatter: a source that comes slice by slice must be held a chunk deep.
Extent chunk_for(const Extent& extent) {
    const std::int64_t side = extent.z == 1 ? 512 : extent.z <= 4 ? 256 : 128;
    return {std::min(side, extent.x), std::min(side, extent.y), std::min<std::int64_t>(16, extent.z)};
}

bool is_same_place(const fs::path& a, const fs::path& b) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::absolute(a) / "", ignored) / "" ==
           fs::weakly_canonical(fs::absolute(b) / "", ignored) / "";
}

/// Writes the first level as it comes. At the end it reads each level back, to make the next.
class ZarrSink final : public Sink {
public:
    ZarrSink(std::string path, WriteOptions options)
        : path_(std::move(path)), options_(std::move(options)), labels_(LabelsPath::of(path_)) {}

    std::vector<std::string> files() const override { return {path_}; }
    std::optional<std::string> foreign_file() const override {
        return foreign_file_in_store(path_, coming_labels_);
    }
    Layout layout() const override {
        return {.access = Access::chunked,
                .chunk = store_ ? chunk_for(store_->info().extent) : Extent{1, 1, 1},
                .working_memory = workers_.bytes() + pyramid_bytes_};
    }

    bool nests_with(const std::string& other, const VolumeInfo& its_info) override {
        if (labels_ && is_same_place(labels_->image, other)) {
            coming_image_ = its_info;
            return true;
        }
        const std::optional<LabelsPath> labels = LabelsPath::of(other);
        if (!labels || !is_same_place(labels->image, path_)) return false;
        coming_labels_.push_back(labels->name);
        return true;
    }

    void begin(const VolumeInfo& info) override {
        require_replaceable();
        if (labels_) {
            WriteOptions quietly = options_;
            quietly.on_warning = {};
            store_.emplace(info, options_, path_,
                           coming_image_ ? ZarrLayout(*coming_image_, quietly, labels_->image)
                                         : ZarrLayout::of_existing(labels_->image, options_));
            // An image that this run writes is replaced whole, and the group of labels may not exist yet.
            const fs::path site = coming_image_ ? output_target(labels_->image, path_).parent_path()
                                  : is_folder(labels_->group()) ? fs::path()
                                                                : labels_->image;
            output_ = std::make_unique<PendingFolder>(path_, info.readers, site);
        } else {
            store_.emplace(info, options_, path_);
            output_ = std::make_unique<PendingFolder>(path_, info.readers);
        }
        ranges_.assign(has_omero_channels(store_->info()) ? info.channels : 0, {});
        is_sealed_ = false;
        for (std::size_t level = 0; level < levels().size(); ++level)
            put(store_->array_documents(level, chunk_for(levels()[level])));
        count_memory();
    }

    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        const Tiling chunks{region, chunk_for(levels()[0])};
        workers_.run(chunks.size(), [&](int worker, std::int64_t number) {
            const Region part = chunks[number];
            write_chunk(worker, 0, frame, part.start, voxels.part({part.start - region.start, part.extent}));
        });
    }

    void flush() override {
        require_replaceable();
        if (is_sealed_) return;
        const bool picks = levels().size() > 1 && needs_picking(store_->info(), *open_level(0));
        for (std::size_t level = 1; level < levels().size(); ++level) write_level(level, picks);
        put(store_->group_documents(ranges_));
        if (labels_)
            labels_->group_documents(store_->zarr_version());  // which throws if the group is damaged
        output_->seal();
        is_sealed_ = true;
    }

    void commit() override {
        flush();
        std::error_code error;
        if (labels_ && !fs::create_directory(labels_->group(), labels_->image, error) && error)
            fail_to("write", labels_->group(), error.value());
        output_->commit();
        if (labels_) list_labels();
        discard();
    }

    void discard() noexcept override {
        output_.reset();
        buffers_.clear();
    }

private:
    struct Buffers {
        Bytes shrunk;
        ChunkEncoder encoder;
    };

    const std::vector<Extent>& levels() const { return store_->levels(); }
    std::size_t chunk_bytes(std::size_t level) const {
        return voxel_count(chunk_for(levels()[level])) * size_of(store_->info().type);
    }

    void require_replaceable() const {
        std::error_code ignored;
        if (is_folder(path_) && !is_zarr(path_) && !fs::is_empty(path_, ignored)) {
            throw FileError(fmt::format(
                "cannot write {}: a folder of that name exists and is no Zarr store; choose another name",
                path_));
        }
    }

    void count_memory() {
        constexpr std::size_t zstd_state = 512 << 10;
        std::size_t chunk = chunk_bytes(0);
        std::size_t finer = 0;
        std::size_t reading = 0;
        for (std::size_t level = 1; level < levels().size(); ++level) {
            const Extent sides = chunk_for(levels()[level]);
            std::size_t bytes = size_of(store_->info().type);
            for (int axis = 0; axis < 3; ++axis) {
                const std::int64_t from = levels()[level - 1][axis];
                bytes *= std::min(from, ceil_div(sides[axis] * from, levels()[level][axis]) + 2);
            }
            finer = std::max(finer, bytes);
            chunk = std::max(chunk, chunk_bytes(level));
            reading = std::max(reading, open_level(level - 1)->layout().working_memory);
        }
        const std::int64_t chunks = Tiling{{{}, levels()[0]}, chunk_for(levels()[0])}.size();
        workers_ = Workers(2 * chunk + zstd_state, chunks);
        buffers_.assign(workers_.count(), {});
        shrinkers_ = Workers(finer + chunk, workers_.count());
        pyramid_bytes_ = levels().size() > 1 ? shrinkers_.bytes() + reading : 0;
    }

    void put(const ZarrDocuments& documents) const {
        for (const auto& [name, text] : documents) output_->write(name, std::as_bytes(std::span(text)));
    }

    std::shared_ptr<Source> open_level(std::size_t level) const {
        return open_zarr(output_->work() / std::to_string(level), {});
    }

    /// Reads for a few chunks of a row at once, and then makes them side by side.
    void write_level(std::size_t level, bool picks) {
        const VolumeInfo& info = store_->info();
        const std::shared_ptr<Source> finer = open_level(level - 1);
        const Shrinking shrinking{levels()[level - 1], levels()[level], picks};
        const Extent chunk = chunk_for(shrinking.coarser);
        const Tiling batches{{{}, shrinking.coarser}, {chunk.x * shrinkers_.count(), chunk.y, chunk.z}};
        Bytes held;
        for (std::int64_t batch = 0; batch < batches.size() * info.frames(); ++batch) {
            const std::int64_t frame = batch / batches.size();
            const Tiling chunks{batches[batch % batches.size()], chunk};
            const Region needed = shrinking.needs(chunks.region);
            held.clear();  // so that growing copies nothing
            held.resize(voxel_count(needed.extent) * size_of(info.type));
            const VoxelSpan from = VoxelSpan::packed(held.data(), info.type, needed.extent);
            finer->read(frame, needed, from);
            shrinkers_.run(chunks.size(), [&](int worker, std::int64_t number) {
                const Region part = chunks[number];
                const Region its_part = shrinking.needs(part);
                buffers_[worker].shrunk.resize(chunk_bytes(level));
                const VoxelSpan into =
                    VoxelSpan::packed(buffers_[worker].shrunk.data(), info.type, part.extent);
                shrinking.apply(from.part({its_part.start - needed.start, its_part.extent}), part, into);
                write_chunk(worker, level, frame, part.start, into);
            });
        }
    }

    void write_chunk(int worker, std::size_t level, std::int64_t frame, const Index& start,
                     const ConstVoxelSpan& voxels) {
        const VolumeInfo& info = store_->info();
        if (!ranges_.empty() && level + 1 == levels().size() && frame % info.times == 0) {
            const ValueRange range = ValueRange::of(voxels);
            const std::scoped_lock lock(ranges_mutex_);
            ranges_[frame / info.times].add(range);
        }
        const Extent chunk = chunk_for(levels()[level]);
        const std::span<const std::byte> encoded = buffers_[worker].encoder.encode(voxels, chunk);
        if (encoded.empty()) return;
        std::string key = store_->chunk_prefix(level);
        if (info.times > 1) key += fmt::format("{}/", frame % info.times);
        if (info.channels > 1) key += fmt::format("{}/", frame / info.times);
        output_->write(
            fmt::format("{}{}/{}/{}", key, start.z / chunk.z, start.y / chunk.y, start.x / chunk.x), encoded);
    }

    /// The list is read again, since other runs may have added to it.
    void list_labels() const {
        for (const auto& [name, text] : labels_->group_documents(store_->zarr_version())) {
            PendingFile document(labels_->group() / name, readers_of(labels_->image));
            document.file().write(std::as_bytes(std::span(text)));
            document.commit();
        }
    }

    std::string path_;
    WriteOptions options_;
    std::optional<LabelsPath> labels_;
    /// What the same run writes: the image of these labels, or the labels of this image.
    std::optional<VolumeInfo> coming_image_;
    std::vector<std::string> coming_labels_;

    std::optional<ZarrLayout> store_;
    std::unique_ptr<PendingFolder> output_;
    bool is_sealed_ = false;
    Workers workers_;
    Workers shrinkers_;
    std::size_t pyramid_bytes_ = 0;
    std::vector<Buffers> buffers_;
    std::mutex ranges_mutex_;
    std::vector<ValueRange> ranges_;
};

}  // namespace

bool names_zarr_labels(const std::string& path) {
    return LabelsPath::of(path).has_value();
}

std::shared_ptr<Sink> create_zarr(const std::string& path, const WriteOptions& options) {
    return std::make_shared<ZarrSink>(path, options);
}

}  // namespace volfilter::io
