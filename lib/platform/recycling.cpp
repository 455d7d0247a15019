#include "platform/recycling.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "platform/system.hpp"

namespace volfilter::recycling {
namespace {

/// Smaller allocations come from the heap, which recycles them itself.
constexpr std::size_t least_bytes = std::size_t{128} << 10;

struct Allocation {
    std::shared_ptr<std::byte> memory;
    std::size_t bytes;
};

/// Allocations move between lists, so that releasing one allocates nothing.
using Allocations = std::list<Allocation>;

class Pool {
public:
    /// One allocation, or none.
    Allocations take(std::size_t bytes) {
        const std::lock_guard lock(mutex_);
        Allocations taken;
        if (const auto found = std::ranges::find(allocations_, bytes, &Allocation::bytes);
            found != allocations_.end()) {
            taken.splice(taken.end(), allocations_, found);
            bytes_ -= bytes;
        } else {
            shrink_to(bytes_ - std::min(bytes, bytes_));
        }
        return taken;
    }

    void put(Allocations& one) {
        system::offer_back(one.front().memory.get(), one.front().bytes);
        const std::lock_guard lock(mutex_);
        bytes_ += one.front().bytes;
        allocations_.splice(allocations_.begin(), one);
        shrink_to(limit);
    }

    void trim(std::size_t bytes) {
        const std::lock_guard lock(mutex_);
        shrink_to(bytes);
    }

private:
    void shrink_to(std::size_t bytes) {
        for (; bytes_ > bytes; allocations_.pop_back()) bytes_ -= allocations_.back().bytes;
    }

    std::mutex mutex_;
    Allocations allocations_;  // the newest first
    std::size_t bytes_ = 0;
};

}  // namespace

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
    if (bytes < least_bytes) return system::allocate(bytes);
    Allocations one = system::per_process<Pool>().take(bytes);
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
