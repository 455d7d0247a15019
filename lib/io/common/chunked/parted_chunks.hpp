#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "platform/file.hpp"
#include "volfilter/volume.hpp"

namespace volfilter::io {

/// How many time points and channels one chunk holds.
struct ChunkFrames {
    std::int64_t times = 1;
    std::int64_t channels = 1;
};

/// Keeps decoded chunks of many frames in a scratch file. A run asks for one frame after another, and would
/// otherwise decode every chunk once for each frame in it.
class PartedChunks {
public:
    /// Fills a span with one frame of the whole chunk.
    using Decode = std::function<void(std::int64_t frame, const VoxelSpan& into)>;

    PartedChunks(const VolumeInfo& info, ChunkFrames frames, std::filesystem::path scratch)
        : info_(info), frames_(frames), scratch_(std::move(scratch)) {}

    /// Comes before the reads of a frame. It lets go of the chunks whose frames have all had their turn.
    void turn_to(std::int64_t frame);
    /// Fills `into`, which is packed and has the chunk's extent. False if the chunk is not worth keeping yet.
    /// Several threads may call this at once, for different chunks.
    bool read(const Index& corner, const VoxelSpan& into, const Decode& decode);

private:
    struct Chunk {
        std::int64_t last_frame = -1;
        int frames_asked = 0;
        std::optional<std::uint64_t> offset{};
    };

    const VolumeInfo& info_;
    ChunkFrames frames_;
    std::filesystem::path scratch_;
    std::int64_t frame_ = 0;
    std::int64_t round_ = -1;
    bool has_room_ = false;

    std::mutex mutex_;                                     // for the rest
    std::map<std::array<std::int64_t, 4>, Chunk> chunks_;  // by corner and first time point
    std::optional<File> file_;
    std::uint64_t end_ = 0;
};

}  // namespace volfilter::io
