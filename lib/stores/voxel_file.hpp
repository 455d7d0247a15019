#pragma once

#include <cstdint>

#include "platform/file.hpp"
#include "volfilter/source.hpp"

namespace volfilter {

/// Regions of frames that lie packed in a file, from `offset` on. Bytes move as they are.
struct VoxelFile {
    File& file;
    std::uint64_t offset;
    const VolumeInfo& info;

    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) const;
    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) const;

    /// Kernels need voxels at addresses that are multiples of their size.
    bool can_lend() const { return offset % size_of(info.type) == 0; }
    /// Maps a region of whole rows.
    Loan<ConstVoxelSpan> lend(std::int64_t frame, const Region& region) const;
};

}  // namespace volfilter
