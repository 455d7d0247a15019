#include "filters/segmentation/flood.hpp"

#include <cstdlib>

#include "core/tiling.hpp"

namespace volfilter {

std::size_t Flood::cell_count(const Extent& extent) {
    return voxel_count(extent + Extent{1, 1, 0});
}

VoxelSpan Flood::voxels_in(std::uint32_t* cells, const Extent& extent) {
    return VoxelSpan::packed(reinterpret_cast<std::byte*>(cells), PixelType::uint32, extent + Extent{1, 1, 0})
        .part({{}, extent});
}

std::size_t Flood::margin_for(const Extent& extent) {
    return round_up((extent.x + 1) * (extent.y + 2) + 1, 64);
}

std::size_t Flood::open_words(const Extent& extent) {
    return (cell_count(extent) + 2 * margin_for(extent)) / 64 + 2;
}

std::size_t Flood::bytes_for(const Extent& extent) {
    return sizeof(Flood) + open_words(extent) * sizeof(std::uint64_t) +
           RisingQueue::bytes_for(voxel_count(extent));
}

Flood::Flood(std::uint32_t* cells, const Extent& extent, int connectivity)
    : cells_(cells),
      extent_(extent),
      row_pitch_(extent.x + 1),
      slice_pitch_(row_pitch_ * (extent.y + 1)),
      margin_(margin_for(extent)),
      open_(open_words(extent)),
      queue_(voxel_count(extent)) {
    const int most_axes = connectivity == 6 ? 1 : connectivity == 18 ? 2 : 3;
    for (int z = -1; z <= 1; ++z) {
        for (int y = -1; y <= 1; ++y) {
            const int axes = std::abs(y) + std::abs(z);
            if (axes > most_axes || (z != 0 && extent.z == 1)) continue;
            near_rows_.push_back({z * slice_pitch_ + y * row_pitch_ - 1, axes < most_axes ? 0b111U : 0b010U});
        }
    }
}

void Flood::seed(std::int64_t y, std::int64_t z, std::span<const std::uint32_t> seeds) {
    std::size_t voxel = z * slice_pitch_ + y * row_pitch_;
    for (const std::uint32_t seed : seeds) {
        if (seed == 0) {
            open_[(margin_ + voxel) / 64] |= std::uint64_t{1} << voxel % 64;
        } else if (seed == outside) {
            cells_[voxel] = 0;
        } else {
            queue_.push(cells_[voxel], voxel);
            cells_[voxel] = seed;
        }
        ++voxel;
    }
}

void Flood::run(Messages& messages) {
    struct Claim {
        std::uint64_t voxel;
        std::uint64_t from;
    };
    std::array<std::uint64_t, RisingQueue::batch_size> batch{};
    std::array<Claim, 26 * RisingQueue::batch_size> claims{};
    std::uint32_t* const cells = cells_;
    std::uint64_t* const open = open_.data();
    const std::size_t margin = margin_;
    const std::size_t last_cell = cell_count(extent_) - 1;
    const auto comes_soon = [&](std::uint64_t voxel) {
        for (const NearRow& row : near_rows_) {
            __builtin_prefetch(cells + std::min(voxel + row.offset + 1, last_cell));
            __builtin_prefetch(open + (margin + voxel + row.offset) / 64);
        }
    };

    for (std::size_t batches = 0;; ++batches) {
        const std::size_t count = queue_.take(batch, comes_soon);
        if (count == 0) break;
        if (batches % 16384 == 0) messages.check();
        // A whole batch claims its neighbours before any cell is read, so that they are fetched side by side.
        Claim* end = claims.data();
        for (const std::uint64_t voxel : std::span(batch).first(count)) {
            std::uint32_t found = 0;  // three bits for each row
            unsigned place = 0;
            for (const NearRow& row : near_rows_) {
                const std::uint64_t bit = margin + voxel + row.offset;
                const std::uint64_t near = open[bit / 64] >> bit % 64 | open[bit / 64 + 1] << 1
                                                                                           << (63 - bit % 64);
                found |= (near & row.neighbours) << place;
                place += 3;
            }
            for (; found != 0; found &= found - 1) {
                const unsigned which = std::countr_zero(found);
                const std::uint64_t neighbour = voxel + near_rows_[which / 3].offset + which % 3;
                open[(margin + neighbour) / 64] &= ~(std::uint64_t{1} << neighbour % 64);
                __builtin_prefetch(cells + neighbour);
                __builtin_prefetch(cells + voxel);
                *end++ = {neighbour, voxel};
            }
        }
        for (const Claim& claim : std::span(claims.data(), end)) {
            queue_.push(cells[claim.voxel], claim.voxel);
            cells[claim.voxel] = cells[claim.from];
        }
    }
    clear_unreached();
}

void Flood::clear_unreached() {
    for (std::size_t word = margin_ / 64; word < open_.size(); ++word) {
        for (std::uint64_t bits = open_[word]; bits != 0; bits &= bits - 1)
            cells_[64 * word + std::countr_zero(bits) - margin_] = 0;
    }
}

}  // namespace volfilter
