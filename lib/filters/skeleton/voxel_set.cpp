#include "filters/skeleton/voxel_set.hpp"

#include <algorithm>

#include "core/tiling.hpp"
#include "filters/skeleton/thinning.hpp"
#include "filters/skeleton/topology.hpp"

namespace volfilter::skeleton {
namespace {

/// The sides of a page's box, as powers of two. Axes that are short leave their share to the others.
Vec3<int> bits_of_page(const Extent& extent) {
    Vec3<int> bits;
    for (std::size_t words = 1; words < Pages::page_bytes / sizeof(std::uint32_t); words *= 2) {
        const auto rank = [&](int axis) { return std::pair(extent[axis] <= 1 << bits[axis], bits[axis]); };
        ++bits[std::ranges::min(std::array{1, 2, 0}, {}, rank)];
    }
    return bits;
}

Extent in_words(const Extent& extent) {
    return {ceil_div(extent.x, 32), extent.y, extent.z};
}

/// Calls `visit` with the place of each word of members in a region of a state, and with its address.
template <class Span, class Visit>
void for_each_record(const Region& region, const Span& records, Visit visit) {
    for (std::int64_t z = 0; z < region.extent.z; ++z) {
        for (std::int64_t y = 0; y < region.extent.y; ++y) {
            for (std::int64_t x = round_up(region.start.x, record_words); x < region.end().x;
                 x += record_words) {
                visit(Index{x / record_words, region.start.y + y, region.start.z + z},
                      records.row(y, z) + (x - region.start.x) * sizeof(std::uint32_t));
            }
        }
    }
}

}  // namespace

PagedGrid::PagedGrid(const Extent& extent, std::int64_t frames, std::size_t memory,
                     const std::string& scratch)
    : bits_(bits_of_page(extent)),
      pages_(Tiling{{{}, extent}, {1 << bits_.x, 1 << bits_.y, 1 << bits_.z}}.counts()),
      memory_(std::max(
          std::min(std::bit_floor(memory), std::bit_ceil(Pages::page_bytes * voxel_count(pages_) * frames)),
          Pages::least_memory)),
      words_(memory_, scratch) {}

VoxelSet::VoxelSet(const Figures& figures, std::size_t memory, const std::string& scratch)
    : info_(figures.voxels()->info),
      parting_(figures.parting),
      members_(in_words(info_.extent), info_.frames(), parting_.is_possible() ? memory / 2 : memory,
               scratch) {
    if (parting_.is_possible()) labels_.emplace(info_.extent, info_.frames(), memory / 2, scratch);
}

void VoxelSet::take_state(std::int64_t frame, const Region& region, const ConstVoxelSpan& records) {
    for_each_record(region, records, [&](const Index& at, const std::byte* address) {
        const std::uint32_t word = *reinterpret_cast<const std::uint32_t*>(address);
        if (word != 0) members_.set(frame, at, word);
    });
}

void VoxelSet::give_state(std::int64_t frame, const Region& region, const VoxelSpan& records) {
    for (std::int64_t z = 0; z < region.extent.z; ++z) {
        for (std::int64_t y = 0; y < region.extent.y; ++y)
            std::memset(records.row(y, z), 0, records.row_bytes());
    }
    for_each_record(region, records, [&](const Index& at, std::byte* address) {
        *reinterpret_cast<std::uint32_t*>(address) = members_.get(frame, at);
    });
}

void VoxelSet::take_labels(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) {
    show(frame % info_.times, frame / info_.times);
    if (!by_value_ || !labels_) return;
    const std::size_t size = size_of(voxels.type);
    for (Index at = region.start; at.z < region.end().z; ++at.z) {
        for (at.y = region.start.y; at.y < region.end().y; ++at.y) {
            const std::byte* row = voxels.row(at.y - region.start.y, at.z - region.start.z);
            for (at.x = region.start.x / 32 * 32; at.x < region.end().x; at.x += 32) {
                for (std::uint32_t left = word_at(at); left != 0; left &= left - 1) {
                    const std::int64_t x = at.x + std::countr_zero(left);
                    if (x < region.start.x || x >= region.end().x) continue;
                    std::uint32_t label = 0;
                    std::memcpy(&label, row + (x - region.start.x) * size, size);
                    labels_->set(frame, {x, at.y, at.z}, label);
                }
            }
        }
    }
}

void VoxelSet::show(std::int64_t time, std::int64_t channel) {
    frame_ = frame_of(info_, time, channel);
    by_value_ = parting_.by_value(time % info_.times, channel % info_.channels);
}

std::int64_t VoxelSet::count() {
    std::int64_t count = 0;
    for (Index at; at.z < extent().z; ++at.z) {
        for (at.y = 0; at.y < extent().y; ++at.y) {
            for (at.x = 0; at.x < extent().x; at.x += 32) count += std::popcount(word_at(at));
        }
    }
    return count;
}

void VoxelSet::for_each(Messages& messages, const std::function<void(const Index&)>& visit) {
    for (Index at; at.z < extent().z; ++at.z) {
        for (at.y = 0; at.y < extent().y; ++at.y) {
            if (at.y % 64 == 0) messages.check();
            for (at.x = 0; at.x < extent().x; at.x += 32) {
                for (std::uint32_t left = word_at(at); left != 0; left &= (left - 1) & word_at(at))
                    visit(at + Index{std::countr_zero(left), 0, 0});
            }
        }
    }
}

std::uint32_t VoxelSet::around(const Index& at) {
    std::uint32_t found = 0;
    const int bit = static_cast<int>(at.x & 31);
    for (int row = 0; row < 9; ++row) {
        const Index middle = at + step_to(3 * row + 1);
        if (!is_within(middle)) continue;
        std::uint64_t line = std::uint64_t{word_at(middle)} << 1;
        if (bit == 0 && at.x > 0) line |= word_at(middle - Index{1, 0, 0}) >> 31;
        if (bit == 31 && at.x + 1 < extent().x) line |= std::uint64_t{word_at(middle + Index{1, 0, 0})} << 33;
        found |= static_cast<std::uint32_t>(line >> bit & 7) << 3 * row;
    }
    found &= all_neighbours;
    if (!by_value_) return found;
    const std::uint32_t own = label_at(at);
    for (std::uint32_t left = found; left != 0; left &= left - 1) {
        if (label_at(at + first_step(left)) != own) found ^= left & -left;
    }
    return found;
}

void VoxelSet::remove(const Index& at) {
    members_.set(frame_, {at.x >> 5, at.y, at.z}, word_at(at) & ~(1U << (at.x & 31)));
}

}  // namespace volfilter::skeleton
