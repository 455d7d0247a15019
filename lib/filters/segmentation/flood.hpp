#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "filters/segmentation/rising_queue.hpp"
#include "volfilter/extend/stage.hpp"

namespace volfilter {

/// Meyer's flooding of one frame, in place. A voxel's *cell* holds the key of its height until the flood
/// reaches it, and then its label.
///
/// The cells have a spare column and a spare row, so that a step past a face never lands on another voxel.
class Flood {
public:
    /// The seed of a voxel that is not to be flooded. 0 is that of an open voxel, and any other is a label.
    static constexpr std::uint32_t outside = UINT32_MAX;

    static std::size_t cell_count(const Extent& extent);
    static VoxelSpan voxels_in(std::uint32_t* cells, const Extent& extent);
    /// The most that a flood takes beside its cells.
    static std::size_t bytes_for(const Extent& extent);

    Flood(std::uint32_t* cells, const Extent& extent, int connectivity);

    /// For every row in turn.
    void seed(std::int64_t y, std::int64_t z, std::span<const std::uint32_t> seeds);
    /// Leaves 0 wherever it does not reach.
    void run(Messages& messages);

private:
    /// A row beside a voxel's own, or that itself, and which of its three nearest voxels are neighbours.
    struct NearRow {
        std::int64_t offset;  ///< of the first of the three
        std::uint64_t neighbours;
    };

    /// The bits of `open_` before the first voxel's.
    static std::size_t margin_for(const Extent& extent);
    static std::size_t open_words(const Extent& extent);

    void clear_unreached();

    std::uint32_t* cells_;
    Extent extent_;
    std::int64_t row_pitch_;
    std::int64_t slice_pitch_;
    std::vector<NearRow> near_rows_;
    std::size_t margin_;
    /// A bit for each voxel that has yet to be reached. Unlike the cells, these mostly stay in the cache.
    std::vector<std::uint64_t> open_;
    RisingQueue queue_;
};

}  // namespace volfilter
