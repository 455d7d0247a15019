#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>

#include "platform/system.hpp"

namespace volfilter {

/// Voxels by their keys: the lowest first, and of equals the one that came first. A key below the last that
/// was taken counts as that one.
///
/// It is a radix heap (Ahuja, Mehlhorn, Orlin and Tarjan 1990) with a byte for a digit. An entry waits in the
/// tier of the highest byte in which its key differs from the present one, so it moves three times at most.
class RisingQueue {
public:
    static constexpr std::size_t batch_size = 30;
    /// An entry has 40 bits for its voxel. The highest byte of its key follows from where it waits.
    static constexpr std::uint64_t most_voxels = std::uint64_t{1} << 40;

    static std::size_t bytes_for(std::size_t entries) {
        return (entries / batch_size + std::min(entries, bucket_count) + 2) * sizeof(Batch);
    }

    /// Memory is touched only as it is needed.
    explicit RisingQueue(std::size_t most_entries)
        : memory_(system::allocate(bytes_for(most_entries))),
          unused_(reinterpret_cast<Batch*>(memory_.get())) {}

    void push(std::uint32_t key, std::uint64_t voxel) {
        key = std::max(key, present_);
        const unsigned tier = (std::bit_width((key ^ present_) | 1) - 1) / 8;
        const std::size_t number = tier * 256 + (key >> 8 * tier & 255);
        Bucket& bucket = buckets_[number];
        if (bucket.last == nullptr) {
            bucket.first = bucket.last = new_batch();
            occupied_[number / 64] |= std::uint64_t{1} << number % 64;
        } else if (bucket.last->size == batch_size) {
            bucket.last = bucket.last->next = new_batch();
        }
        bucket.last->entries[bucket.last->size++] = voxel << 24 | (key & 0xffffff);
    }

    /// Takes the next voxels, which have one key, and says how many: 0 if there are none. Where keys are so
    /// many that few voxels share one, `comes_soon` is told of each a little ahead.
    template <class Hint>
    std::size_t take(std::span<std::uint64_t, batch_size> voxels, Hint comes_soon) {
        std::size_t number = lowest_bucket();
        for (; number >= 256; number = lowest_bucket()) {
            if (number == bucket_count) return 0;
            spread(number, comes_soon);
        }
        present_ = (present_ & ~255U) | number;
        Batch* batch = detach_first(number);
        for (std::size_t i = 0; i < batch->size; ++i) voxels[i] = batch->entries[i] >> 24;
        release(batch);
        return batch->size;
    }

private:
    static constexpr std::size_t bucket_count = 4 * 256;

    struct Batch {
        Batch* next;
        std::size_t size;
        std::array<std::uint64_t, batch_size> entries;
    };
    struct Bucket {
        Batch* first = nullptr;
        Batch* last = nullptr;
    };

    Batch* new_batch() {
        Batch* batch = released_ != nullptr ? released_ : unused_++;
        if (released_ != nullptr) released_ = released_->next;
        batch->next = nullptr;
        batch->size = 0;
        return batch;
    }

    void release(Batch* batch) {
        batch->next = released_;
        released_ = batch;
    }

    Batch* detach_first(std::size_t number) {
        Bucket& bucket = buckets_[number];
        Batch* batch = bucket.first;
        bucket.first = batch->next;
        if (bucket.first == nullptr) {
            bucket.last = nullptr;
            occupied_[number / 64] &= ~(std::uint64_t{1} << number % 64);
        }
        for (std::size_t line = 0; bucket.first != nullptr && line < sizeof(Batch); line += 64)
            __builtin_prefetch(reinterpret_cast<const std::byte*>(bucket.first) + line);
        return batch;
    }

    std::size_t lowest_bucket() const {
        for (std::size_t word = 0; word < occupied_.size(); ++word) {
            if (occupied_[word] != 0) return 64 * word + std::countr_zero(occupied_[word]);
        }
        return bucket_count;
    }

    /// Rises to the lowest key that a bucket may hold, and deals its entries out to the tiers below.
    template <class Hint>
    void spread(std::size_t number, Hint comes_soon) {
        const unsigned shift = number / 256 * 8;
        present_ = ((present_ >> shift & ~255U) | number % 256) << shift;
        for (int batches = 0; buckets_[number].first != nullptr; ++batches) {
            Batch* batch = detach_first(number);
            for (const std::uint64_t entry : std::span(batch->entries).first(batch->size)) {
                const std::uint32_t key = (present_ & 0xff000000) | (entry & 0xffffff);
                if ((key ^ present_) < 256 && batches < 32) comes_soon(entry >> 24);
                push(key, entry >> 24);
            }
            release(batch);
        }
    }

    std::shared_ptr<std::byte> memory_;
    Batch* unused_;
    Batch* released_ = nullptr;
    std::uint32_t present_ = 0;
    std::array<Bucket, bucket_count> buckets_{};
    std::array<std::uint64_t, bucket_count / 64> occupied_{};
};

}  // namespace volfilter
