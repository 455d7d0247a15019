#pragma once

#include <atomic>
#include <cstring>
#include <functional>

#include "filters/shape/sorted_records.hpp"
#include "graph/hooks.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::shape {

/// Sorts the records that a kernel finds, however many they are; see kernels/shape/records.cl. The kernel's
/// `owner` is a label, to which this adds the frame.
template <class Record>
class RecordReduction : public Reduction, public TakesRoom, public TakesWideVoxels {
public:
    /// One unit of a kernel's work may give this many.
    static constexpr std::size_t least_capacity = 512;

    /// The pass has the frames of `first`. What it keeps is `shares` times the memory of its records.
    RecordReduction(Graph& graph, const VolumeInfo& first, std::size_t shares)
        : messages_(graph.messages()),
          folder_(graph.scratch()),
          times_(first.times),
          voxels_(voxel_count(first.extent) * first.frames()),
          shares_(shares) {}

    std::size_t take_room(const Room& room) override {
        const std::size_t enough = 64 * std::min<std::size_t>(voxels_, 4 << 20);
        const std::size_t on_device =
            std::min<std::size_t>({room.pass / 16, room.buffer / 4, enough, 8 << 20});
        capacity_ = std::max(on_device / sizeof(Record), least_capacity);
        share_ = std::max(std::min({room.tables / shares_, room.buffer, enough}),
                          SortedRecords<Record>::least_memory);
        return shares_ * share_;
    }

    bool reports() const override { return false; }
    bool raises_flags() const override { return false; }
    std::size_t scratch(const Target& /*target*/, const Extent& /*extent*/) const override {
        return bytes_for(capacity_);
    }
    std::size_t host_memory() const override { return bytes_for(capacity_); }

    /// A partial value is what the scratch held.
    void merge(std::int64_t time, std::int64_t channel, const Partial& partial) override {
        constexpr std::size_t words = sizeof(Record) / sizeof(std::uint64_t);
        for (std::size_t at = header_words; at + words <= partial.size(); at += words) {
            Record record;
            std::memcpy(&record, &partial[at], sizeof record);
            record.owner |= owner_of(channel * times_ + time, 0);
            records().add(record);
        }
    }

    /// Once a subclass has sorted them, and unless it has forgotten them.
    const SortedRecords<Record>& sorted() const { return records_.value(); }

protected:
    /// Launches the kernel on `count` units from `first`, with room for `capacity` records.
    using Enqueue =
        std::function<Future<void>(std::int32_t first, std::int32_t count, std::uint32_t capacity)>;

    /// Goes through the units in as many launches as their records need.
    void gather(const Launch& launch, std::int64_t units, const Enqueue& enqueue) const {
        Partial partial;
        for (std::int64_t first = 0; first < units;) {
            const std::int64_t count = std::min(units - first, units_at_once_.load());
            const auto header = std::make_shared<std::uint32_t>(0);
            const Future<void> cleared = launch.scratch.write_bytes(header.get(), sizeof *header, header);
            const Future<void> found =
                enqueue(static_cast<std::int32_t>(first), static_cast<std::int32_t>(count),
                        static_cast<std::uint32_t>(capacity_));
            launch.scratch.read_bytes(header.get(), sizeof *header, header).get();
            cleared.get();
            found.get();
            const std::size_t wanted = *header;
            if (wanted > capacity_ || count == units_at_once_) {
                const std::size_t fitting = count * capacity_ * 3 / (4 * wanted + 1);
                units_at_once_ = std::clamp<std::int64_t>(static_cast<std::int64_t>(fitting), 1, 2 * count);
            }
            messages_.check();
            if (wanted > capacity_) continue;
            first += count;
            if (wanted == 0) continue;
            partial.resize(bytes_for(wanted) / sizeof(std::uint64_t));
            launch.scratch.read_bytes(partial.data(), bytes_for(wanted), nullptr).get();
            (*launch.merge)(partial);
        }
    }

    SortedRecords<Record>& records() {
        return records_ ? *records_ : records_.emplace(share_, folder_, messages_);
    }
    /// Another table, with a share of the memory.
    template <class Other>
    std::shared_ptr<SortedRecords<Other>> new_table() const {
        return std::make_shared<SortedRecords<Other>>(share_, folder_, messages_);
    }
    void forget_records() { records_.reset(); }

    std::size_t capacity() const { return capacity_; }
    std::size_t share() const { return share_; }
    const std::string& folder() const { return folder_; }

private:
    static constexpr std::size_t header_words = 2;

    static std::size_t bytes_for(std::size_t records) {
        return header_words * sizeof(std::uint64_t) + records * sizeof(Record);
    }

    Messages& messages_;
    std::string folder_;
    std::int64_t times_;
    std::size_t voxels_;
    std::size_t shares_;
    std::size_t share_ = SortedRecords<Record>::least_memory;
    std::size_t capacity_ = least_capacity;
    /// What the launches so far suggest. No result depends on it.
    mutable std::atomic<std::int64_t> units_at_once_{1 << 15};
    std::optional<SortedRecords<Record>> records_;
};

}  // namespace volfilter::shape
