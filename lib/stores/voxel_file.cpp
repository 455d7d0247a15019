#include "stores/voxel_file.hpp"

namespace volfilter {
namespace {

std::uint64_t position(const VoxelFile& at, std::int64_t frame, const Index& voxel) {
    const Extent& n = at.info.extent;
    return at.offset + size_of(at.info.type) * (((frame * n.z + voxel.z) * n.y + voxel.y) * n.x + voxel.x);
}

/// Calls `move` for each longest run of bytes that is unbroken both in the file and in memory.
template <class Byte, class Move>
void for_each_run(const VoxelFile& at, std::int64_t frame, const Region& region,
                  const BasicVoxelSpan<Byte>& voxels, Move move) {
    const Extent& n = region.extent;
    const bool rows_adjoin = n.x == at.info.extent.x && voxels.row_pitch == voxels.row_bytes();
    const bool slices_adjoin = rows_adjoin && n.y == at.info.extent.y && voxels.is_packed();
    const std::int64_t rows = rows_adjoin ? n.y : 1;
    const std::int64_t slices = slices_adjoin ? n.z : 1;
    for (std::int64_t z = 0; z < n.z; z += slices) {
        for (std::int64_t y = 0; y < n.y; y += rows) {
            move(position(at, frame, region.start + Index{0, y, z}),
                 std::span<Byte>(voxels.row(y, z), voxels.row_bytes() * rows * slices));
        }
    }
}

}  // namespace

void VoxelFile::read(std::int64_t frame, const Region& region, const VoxelSpan& into) const {
    for_each_run(*this, frame, region, into, [&](std::uint64_t at, auto bytes) { file.read_at(at, bytes); });
}

void VoxelFile::write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) const {
    for_each_run(*this, frame, region, voxels,
                 [&](std::uint64_t at, auto bytes) { file.write_at(at, bytes); });
}

Loan<ConstVoxelSpan> VoxelFile::lend(std::int64_t frame, const Region& region) const {
    ConstVoxelSpan voxels = ConstVoxelSpan::packed(nullptr, info.type, info.extent);
    voxels.extent = region.extent;
    const auto pages = file.map(position(*this, frame, region.start), voxels.row_pitch * region.extent.y,
                                voxels.slice_pitch, region.extent.z);
    voxels.data = pages.get();
    return {voxels, pages};
}

}  // namespace volfilter
