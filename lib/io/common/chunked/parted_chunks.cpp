#include "io/common/chunked/parted_chunks.hpp"

#include <algorithm>
#include <utility>

#include "platform/system.hpp"

namespace volfilter::io {

void PartedChunks::turn_to(std::int64_t frame) {
    frame_ = frame;
    // Time runs faster than the channel, so chunks of several channels come round again.
    const bool come_again = frames_.channels > 1;
    const std::int64_t round = frame / info_.times / frames_.channels * info_.times +
                               (come_again ? 0 : frame % info_.times / frames_.times);
    if (std::exchange(round_, round) == round) return;
    chunks_.clear();
    file_.reset();
    end_ = 0;
    has_room_ = true;
}

bool PartedChunks::read(const Index& corner, const VoxelSpan& into, const Decode& decode) {
    const std::int64_t time = frame_ % info_.times;
    const std::int64_t channel = frame_ / info_.times;
    const std::int64_t first_time = time - time % frames_.times;
    const std::int64_t first_channel = channel - channel % frames_.channels;
    const std::int64_t times = std::min(frames_.times, info_.times - first_time);
    const std::int64_t count = times * std::min(frames_.channels, info_.channels - first_channel);
    const std::span bytes(into.data, into.voxel_bytes());

    std::unique_lock lock(mutex_);
    Chunk& chunk = chunks_[{corner.x, corner.y, corner.z, first_time}];
    if (std::exchange(chunk.last_frame, frame_) != frame_) ++chunk.frames_asked;
    if (!chunk.offset) {
        if (chunk.frames_asked < 2 || !has_room_) return false;
        // It leaves at least as much free as it takes.
        has_room_ = system::has_room_to_spare(scratch_, end_ / 2 + count * bytes.size());
        if (!has_room_) return false;
        if (!file_) file_ = File::scratch(scratch_);
        const std::uint64_t offset = std::exchange(end_, end_ + count * bytes.size());
        lock.unlock();
        for (std::int64_t i = 0; i < count; ++i) {
            decode((first_channel + i / times) * info_.times + first_time + i % times, into);
            file_->write_at(offset + i * bytes.size(), bytes);
        }
        chunk.offset = offset;
    } else {
        lock.unlock();
    }
    file_->read_at(*chunk.offset + ((channel - first_channel) * times + time - first_time) * bytes.size(),
                   bytes);
    return true;
}

}  // namespace volfilter::io
