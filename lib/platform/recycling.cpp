#include "platform/recycling.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "platform/system.hpp"

namespace volfilter::recycling {
namespace {

/// Smaller blocks come from the heap, which recycles them itself.
constexpr std::size_t least_bytes = std::size_t{128} << 10;

struct Block {
    std::shared_ptr<std::byte> memory;
    std::size_t bytes;
};

/// Blocks move between lists, so that releasing one allocates nothing.
using Blocks = std::list<Block>;

class Pool {
public:
    /// One block, or none.
    Blocks take(std::size_t bytes) {
        const std::lock_guard lock(mutex_);
        Blocks taken;
        if (const auto found = std::ranges::find(blocks_, bytes, &Block::bytes); found != blocks_.end()) {
            taken.splice(taken.end(), blocks_, found);
            bytes_ -= bytes;
        } else {
            shrink_to(bytes_ - std::min(bytes, bytes_));
        }
        return taken;
    }

    void put(Blocks& one) {
        system::offer_back(one.front().memory.get(), one.front().bytes);
        const std::lock_guard lock(mutex_);
        bytes_ += one.front().bytes;
        blocks_.splice(blocks_.begin(), one);
        shrink_to(limit);
    }

    void trim(std::size_t bytes) {
        const std::lock_guard lock(mutex_);
        shrink_to(bytes);
    }

private:
    void shrink_to(std::size_t bytes) {
        for (; bytes_ > bytes; blocks_.pop_back()) bytes_ -= blocks_.back().bytes;
    }

    std::mutex mutex_;
    Blocks blocks_;  // the newest first
    std::size_t bytes_ = 0;
};

}  // namespace

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
    if (bytes < least_bytes) return system::allocate(bytes);
    Blocks one = system::per_process<Pool>().take(bytes);
    if (bytes > limit) return system::allocate(bytes);
    if (one.empty()) one.push_back({system::allocate(bytes), bytes});
    std::byte* start = one.front().memory.get();
    return {start, [one = std::move(one)](std::byte*) mutable { system::per_process<Pool>().put(one); }};
}

Volume volume(const VolumeInfo& info) {
    info.validate();
    const std::shared_ptr<std::byte> memory = allocate(info.bytes());
    return Volume::view(static_cast<void*>(memory.get()), info, memory, Storage::owned);
}

void trim(std::size_t bytes) {
    system::per_process<Pool>().trim(bytes);
}

}  // namespace volfilter::recycling
