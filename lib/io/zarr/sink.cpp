#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/tiling.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/chunked/chunked_source.hpp"
#include "io/common/chunked/folder.hpp"
#include "io/common/gather.hpp"
#include "io/common/losses.hpp"
#include "io/zarr/foreign.hpp"
#include "io/zarr/metadata.hpp"
#include "io/zarr/zarr.hpp"
#include "platform/pending_folder.hpp"

namespace volfilter::io {
namespace {

/// As many voxels as 64^3, but flatter: a source that comes slice by slice must be held a chunk deep.
Extent chunk_for(const Extent& extent) {
    const std::int64_t side = extent.z == 1 ? 512 : extent.z <= 4 ? 256 : 128;
    return {std::min(side, extent.x), std::min(side, extent.y), std::min<std::int64_t>(16, extent.z)};
}

class ZarrSink final : public Sink {
public:
    ZarrSink(std::string path, WriteOptions options) : path_(std::move(path)), options_(std::move(options)) {}

    std::vector<std::string> files() const override { return {path_}; }
    std::optional<std::string> foreign_file() const override { return foreign_file_in_store(path_); }
    Layout layout() const override {
        return {.access = Access::chunked, .chunk = chunk_, .working_memory = workers_.bytes()};
    }

    void begin(const VolumeInfo& info) override {
        require_replaceable();
        info_ = info;
        warn_of_lost_metadata(info, "zarr.", path_, options_);
        chunk_ = chunk_for(info.extent);
        constexpr std::size_t zstd_state = 512 << 10;
        workers_ = Workers(2 * chunk_bytes() + zstd_state, Tiling{info.whole(), chunk_}.size());
        buffers_.assign(workers_.count(), {});
        output_ = std::make_unique<PendingFolder>(path_, info.readers);
        for (const auto& [name, text] : zarr_metadata(info, chunk_)) {
            output_->write(name, std::as_bytes(std::span(text)));
        }
        if (info.geometry.spacing_known && !is_axis_aligned(info.geometry)) {
            warn(options_.on_warning,
                 fmt::format(
                     "OME-Zarr holds no rotation or orientation: other programs see the spacing of {}, but "
                     "not the directions of its axes ({}) or its origin",
                     path_, info.geometry.orientation()));
        }
    }

    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        std::string prefix = "0/";
        if (info_.times > 1) prefix += fmt::format("{}/", frame % info_.times);
        if (info_.channels > 1) prefix += fmt::format("{}/", frame / info_.times);
        const Tiling chunks{region, chunk_};
        workers_.run(chunks.size(), [&](int worker, std::int64_t number) {
            const Region part = chunks[number];
            write_chunk(buffers_[worker], voxels.part({part.start - region.start, part.extent}),
                        fmt::format("{}{}/{}/{}", prefix, part.start.z / chunk_.z, part.start.y / chunk_.y,
                                    part.start.x / chunk_.x));
        });
    }

    void flush() override {
        require_replaceable();
        output_->seal();
    }
    void commit() override {
        flush();
        output_->commit();
        discard();
    }
    void discard() noexcept override {
        output_.reset();
        buffers_.clear();
    }

private:
    struct Buffers {
        Bytes chunk;
        Bytes encoded;
    };

    std::size_t chunk_bytes() const { return voxel_count(chunk_) * size_of(info_.type); }

    void require_replaceable() const {
        std::error_code ignored;
        if (is_folder(path_) && !is_zarr(path_) && !std::filesystem::is_empty(path_, ignored)) {
            throw FileError(fmt::format(
                "cannot write {}: a folder of that name exists and is no Zarr store; choose another name",
                path_));
        }
    }

    void write_chunk(Buffers& buffers, const ConstVoxelSpan& voxels, const std::string& key) const {
        Bytes& chunk = buffers.chunk;
        chunk.resize(chunk_bytes());
        if (voxels.extent != chunk_)
            std::ranges::fill(chunk, std::byte{});  // chunks at the edge are stored whole
        gather(voxels.data, {size_of(info_.type), voxels.row_pitch, voxels.slice_pitch},
               VoxelSpan::packed(chunk.data(), info_.type, chunk_).part({{}, voxels.extent}));
        // A chunk that is left out reads as the fill value, 0.
        if (chunk[0] == std::byte{} && std::memcmp(chunk.data(), chunk.data() + 1, chunk.size() - 1) == 0)
            return;
        output_->write(key, encode_chunk(chunk, size_of(info_.type), buffers.encoded));
    }

    std::string path_;
    WriteOptions options_;
    VolumeInfo info_;
    Extent chunk_{1, 1, 1};
    Workers workers_;
    std::vector<Buffers> buffers_;
    std::unique_ptr<PendingFolder> output_;
};

}  // namespace

std::shared_ptr<Sink> create_zarr(const std::string& path, const WriteOptions& options) {
    return std::make_shared<ZarrSink>(path, options);
}

}  // namespace volfilter::io
