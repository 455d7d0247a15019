#pragma once

#include <array>
#include <vector>

#include "io/common/flat/common.hpp"
#include "io/common/flat/flat_source.hpp"
#include "platform/file.hpp"

namespace volfilter::io::flat {

/// Bytes between neighbours in a file, by Axis.
using Steps = std::array<std::uint64_t, 5>;

/// Parts the frames of a body into a scratch file, block by block as they are asked for. Where frames are
/// woven together, reading each by itself would go over the whole body once for every one of them.
class Unwoven {
public:
    Unwoven(BodyReader& reader, const VolumeInfo& info, const AxisOrder& order, const Steps& steps,
            const std::filesystem::path& scratch);

    static std::size_t working_memory(const VolumeInfo& info) { return 2 * woven_block_bytes(info); }

    /// `first` is the place of the region's first voxel in the body.
    void read(std::int64_t frame, const Region& region, std::uint64_t first, const VoxelSpan& into);

private:
    std::uint64_t block_at(std::uint64_t offset) const;
    void part_block(std::uint64_t number);

    BodyReader& reader_;
    const VolumeInfo& info_;
    const Steps& steps_;
    std::array<std::int64_t, 5> sizes_;
    /// A block is one unbroken run of the body: all of the faster axes, and `run_` places of this one.
    Axis cut_axis_ = x_axis;
    std::int64_t run_ = 1;
    std::vector<bool> is_parted_;
    std::uint64_t next_in_stream_ = 0;
    std::vector<std::byte> block_;
    std::vector<std::byte> one_frame_;
    File file_;
};

}  // namespace volfilter::io::flat
