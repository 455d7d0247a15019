#pragma once

#include <bit>
#include <functional>
#include <optional>

#include "filters/skeleton/figures.hpp"
#include "platform/paged_array.hpp"

namespace volfilter::skeleton {

/// A word for each place of some frames, zero at first, that keeps to a memory budget. A page holds a box, so
/// that a walk in any direction stays on few of them.
class PagedGrid {
public:
    PagedGrid(const Extent& extent, std::int64_t frames, std::size_t memory, const std::string& scratch);

    /// The most that it will take.
    std::size_t memory() const { return memory_; }
    std::uint32_t get(std::int64_t frame, const Index& at) { return words_.get(place_of(frame, at)); }
    void set(std::int64_t frame, const Index& at, std::uint32_t word) {
        words_.set(place_of(frame, at), word);
    }

private:
    std::uint64_t place_of(std::int64_t frame, const Index& at) const {
        const auto low = [](std::int64_t place, int bits) { return place & ((1 << bits) - 1); };
        const std::int64_t page =
            ((frame * pages_.z + (at.z >> bits_.z)) * pages_.y + (at.y >> bits_.y)) * pages_.x +
            (at.x >> bits_.x);
        const std::int64_t within =
            (low(at.z, bits_.z) << bits_.y | low(at.y, bits_.y)) << bits_.x | low(at.x, bits_.x);
        return page * (Pages::page_bytes / sizeof(std::uint32_t)) + within;
    }

    Vec3<int> bits_;
    Extent pages_;
    std::size_t memory_;
    PagedArray<std::uint32_t> words_;
};

/// The members of a state on the host, with their labels. It shows one frame at a time.
class VoxelSet {
public:
    VoxelSet(const Figures& figures, std::size_t memory, const std::string& scratch);

    std::size_t memory() const { return members_.memory() + (labels_ ? labels_->memory() : 0); }
    const Extent& extent() const { return info_.extent; }

    /// All of the state comes first, and then the volume if it may hold labels.
    void take_state(std::int64_t frame, const Region& region, const ConstVoxelSpan& records);
    void take_labels(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels);
    void give_state(std::int64_t frame, const Region& region, const VoxelSpan& records);

    void show(std::int64_t time, std::int64_t channel);
    bool has_labels() const { return by_value_; }
    std::int64_t count();
    /// In x-fastest order. `visit` may remove voxels.
    void for_each(Messages& messages, const std::function<void(const Index&)>& visit);

    /// Anywhere. It is 0 where there is no member, and 1 for a member of a mask.
    std::uint32_t label_at(const Index& at) {
        if (!is_within(at) || (word_at(at) >> (at.x & 31) & 1) == 0) return 0;
        return by_value_ && labels_ ? labels_->get(frame_, at) : 1;
    }
    /// The neighbours that have a member's label, as in topology.hpp.
    std::uint32_t around(const Index& at);
    void remove(const Index& at);
    bool is_within(const Index& at) const {
        const Extent& end = info_.extent;
        return (at.x | at.y | at.z) >= 0 && at.x < end.x && at.y < end.y && at.z < end.z;
    }

private:
    std::uint32_t word_at(const Index& at) { return members_.get(frame_, {at.x >> 5, at.y, at.z}); }

    VolumeInfo info_;
    Parting parting_;
    PagedGrid members_;
    std::optional<PagedGrid> labels_;
    std::int64_t frame_ = 0;
    bool by_value_ = false;
};

}  // namespace volfilter::skeleton
