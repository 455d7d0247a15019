#include <fmt/core.h>

#include <cstring>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "io/common/chunked/chunked_source.hpp"
#include "io/common/gather.hpp"
#include "io/zarr/metadata.hpp"
#include "io/zarr/zarr.hpp"
#include "platform/file.hpp"

namespace volfilter::io {
namespace fs = std::filesystem;
namespace {

std::size_t product(const Shape& shape) {
    return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
}

/// Decodes chunks for one thread, and keeps the last chunk and the last shard's index.
class ChunkReader {
public:
    explicit ChunkReader(const ZarrArray& array)
        : array_(array), chunk_bytes_(product(array.chunk) * size_of(array.type)) {}

    std::size_t working_memory() const {
        return 2 * encoded_bound(array_.codecs, chunk_bytes_) + 2 * index_bytes() +
               decoder_bytes(array_.codecs, chunk_bytes_);
    }

    /// The chunk at a place in the grid, in the host's byte order; null if it is not stored. Only the bytes
    /// from `first` to `end` need be right: a halo takes a few slices of its neighbour.
    const std::byte* chunk(const Shape& place, std::size_t first, std::size_t end) {
        if (place == held_) return decoded_.data();
        held_.clear();
        Shape key = place;
        std::size_t slot = 0;
        for (std::size_t i = 0; i < array_.shard.size(); ++i) {
            key[i] /= array_.shard[i];
            slot = slot * array_.shard[i] + place[i] % array_.shard[i];
        }
        if (key != open_key_) open(key);
        if (!file_) return nullptr;

        std::array<std::uint64_t, 2> range{0, file_->size()};  // offset and length
        if (!array_.shard.empty()) std::memcpy(range.data(), &index_[slot * sizeof range], sizeof range);
        constexpr std::uint64_t absent = std::numeric_limits<std::uint64_t>::max();
        if (range[0] == absent && range[1] == absent) return nullptr;
        if (range[1] > encoded_bound(array_.codecs, chunk_bytes_)) {
            throw FileError(fmt::format("{} is damaged: it holds {} bytes for a chunk of {}", file_->name(),
                                        range[1], chunk_bytes_));
        }
        stored_.reserve(encoded_bound(array_.codecs, chunk_bytes_));
        stored_.resize(range[1]);
        file_->read_at(range[0], stored_);
        const bool is_sliver = std::exchange(last_, place) != place && 2 * (end - first) <= chunk_bytes_;
        if (is_sliver && !array_.big_endian &&
            decode_part(array_.codecs, stored_, decoded_, chunk_bytes_, first, end))
            return decoded_.data();
        decode_chunk(array_.codecs, stored_, decoded_, chunk_bytes_, file_->name());
        if (array_.big_endian) swap_bytes(decoded_.data(), product(array_.chunk), size_of(array_.type));
        held_ = place;
        return decoded_.data();
    }

private:
    std::size_t index_bytes() const { return product(array_.shard) * 2 * sizeof(std::uint64_t); }

    void open(const Shape& key) {
        std::string name = array_.key_prefix;
        for (const std::int64_t number : key) name += std::to_string(number) + array_.key_separator;
        name.pop_back();
        const fs::path path = array_.folder / name;
        open_key_.clear();
        file_.reset();
        // A chunk that is there but cannot be read, as through a dead link, must not pass for the fill value.
        std::error_code ignored;
        if (fs::symlink_status(path, ignored).type() != fs::file_type::not_found) {
            file_ = File::open(path);
            if (!array_.shard.empty()) read_index(*file_);
        }
        open_key_ = key;
    }

    void read_index(const File& file) {
        const std::uint64_t size = file.size();
        const std::size_t bytes = index_bytes() + array_.index_codecs.size() * sizeof(std::uint32_t);
        if (size < bytes) throw FileError(fmt::format("{} is cut short: it lacks its index", file.name()));
        Bytes stored(bytes);
        file.read_at(array_.index_at_end ? size - bytes : 0, stored);
        decode_chunk(array_.index_codecs, stored, index_, index_bytes(), file.name());
    }

    const ZarrArray& array_;
    std::size_t chunk_bytes_;
    Shape open_key_;
    std::optional<File> file_;
    Bytes index_;
    Shape last_;
    Shape held_;  // if all of it is decoded
    Bytes stored_;
    Bytes decoded_;
};

class ZarrSource final : public ChunkedSource {
public:
    ZarrSource(const std::string& path, ZarrImage image, const std::string& scratch)
        : ChunkedSource(std::move(image.info), path, std::move(image.files)),
          array_(std::move(image.array)),
          axes_(std::move(image.axes)),
          strides_(axes_.size()) {
        Extent chunk{1, 1, 1};
        ChunkFrames frames;
        std::size_t stride = size_of(array_.type);
        for (auto i = array_.order.rbegin(); i != array_.order.rend(); ++i) {
            strides_[*i] = stride;
            stride *= array_.chunk[*i];
            if (axes_[*i] >= 'x') chunk[axes_[*i] - 'x'] = array_.chunk[*i];
            if (axes_[*i] == 't') frames.times = array_.chunk[*i];
            if (axes_[*i] == 'c') frames.channels = array_.chunk[*i];
        }
        const int workers = set_chunks(chunk, ChunkReader(array_).working_memory(), frames, scratch);
        for (int i = 0; i < workers; ++i) readers_.emplace_back(array_);
    }

private:
    void read_part(int worker, std::int64_t frame, const Region& part, const VoxelSpan& into) override {
        Shape place(axes_.size());
        std::size_t offset = 0;
        Vec3<std::size_t> strides;
        for (std::size_t i = 0; i < axes_.size(); ++i) {
            std::int64_t index = 0;
            if (axes_[i] == 't') index = frame % info().times;
            if (axes_[i] == 'c') index = frame / info().times;
            if (axes_[i] >= 'x') {
                index = part.start[axes_[i] - 'x'];
                strides[axes_[i] - 'x'] = strides_[i];
            }
            place[i] = index / array_.chunk[i];
            offset += index % array_.chunk[i] * strides_[i];
        }
        std::size_t end = offset + size_of(array_.type);
        for (int axis = 0; axis < 3; ++axis) end += (part.extent[axis] - 1) * strides[axis];
        VoxelSpan stored = into;
        stored.type = array_.type;
        if (const std::byte* chunk = readers_[worker].chunk(place, offset, end)) {
            gather(chunk + offset, strides, stored);
        } else {
            gather(array_.fill.data(), {}, stored);
        }
        if (array_.is_half) look_up_in_place(into, size_of(array_.type), float16_values());
    }

    ZarrArray array_;
    std::string axes_;
    std::vector<std::size_t> strides_;  // bytes, within a chunk
    std::vector<ChunkReader> readers_;
};

}  // namespace

std::shared_ptr<Source> open_zarr(const std::string& path, const ReadOptions& options) {
    return std::make_shared<ZarrSource>(path, read_zarr_metadata(path, options), options.scratch);
}

}  // namespace volfilter::io
