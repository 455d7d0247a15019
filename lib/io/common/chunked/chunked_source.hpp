#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/common/chunked/parted_chunks.hpp"
#include "volfilter/source.hpp"

namespace volfilter::io {

/// Threads that code chunks, each with buffers of its own. Their number follows from the buffers' size, so
/// that a host with many cores needs no larger a memory budget than one with few.
class Workers {
public:
    Workers() = default;
    Workers(std::size_t bytes_each, std::int64_t tasks);

    int count() const { return count_; }
    std::size_t bytes() const { return count_ * bytes_each_; }
    /// No two calls with the same `worker` overlap. A single task goes to worker 0.
    void run(std::int64_t tasks, const std::function<void(int worker, std::int64_t task)>& body) const;

private:
    std::size_t bytes_each_ = 0;
    int count_ = 1;
};

/// Serves any region from a grid of chunks, several at a time.
class ChunkedSource : public Source {
public:
    const VolumeInfo& info() const final { return info_; }
    Layout layout() const final;
    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) final;
    std::vector<std::string> files() const final { return files_; }

protected:
    /// Throws a FileError about `name` if the size is impossible.
    ChunkedSource(VolumeInfo info, const std::string& name, std::vector<std::string> files);

    /// Returns the number of workers. `bytes_each` is what one of them holds while it decodes.
    int set_chunks(const Extent& chunk, std::size_t bytes_each);
    /// The same for chunks that may hold several frames. `read_part` must keep the chunk that it last
    /// decoded.
    int set_chunks(const Extent& chunk, std::size_t bytes_each, ChunkFrames frames,
                   const std::string& scratch);
    /// `part` lies within one chunk.
    virtual void read_part(int worker, std::int64_t frame, const Region& part, const VoxelSpan& into) = 0;

private:
    VolumeInfo info_;
    std::vector<std::string> files_;
    Extent chunk_{1, 1, 1};
    Workers workers_;
    std::optional<PartedChunks> parted_;
    std::vector<std::vector<std::byte>> frame_of_chunk_;  // for each worker
};

/// The float32 for each of the 65536 patterns of a float16's bits.
const std::vector<float>& float16_values();

/// Each row of `floats` begins with its values as indices of 8 or 16 bits. Puts the table's entries in their
/// place.
void look_up_in_place(const VoxelSpan& floats, std::size_t index_size, const std::vector<float>& table);

/// Reverses each of `count` values of `size` bytes.
void swap_bytes(std::byte* values, std::size_t count, std::size_t size);

}  // namespace volfilter::io
