#include "device/memory/retirement.hpp"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

#include "platform/system.hpp"

namespace volfilter::detail::retirement {
namespace {

struct Transfers {
    /// A release may call back into the library, so it is made without the lock.
    void release_if_idle(std::unique_lock<std::mutex>& lock) {
        if (count > 0 || retired.empty()) return;
        std::vector<cl::Memory> images = std::exchange(retired, {});
        ++releases;
        lock.unlock();
        images.clear();
        lock.lock();
        --releases;
        released.notify_all();
    }

    std::mutex mutex;
    std::condition_variable released;
    int count = 0;
    int releases = 0;  // under way
    std::vector<cl::Memory> retired;
};

}  // namespace

bool must_block(const Device& device) {
    return device.info().platform == "NVIDIA CUDA";
}

Owner hold_off(const Device& device) {
    if (!must_block(device)) return nullptr;
    auto& transfers = system::per_process<Transfers>();
    std::unique_lock lock(transfers.mutex);
    // Transfers that overlap without end would keep those images for good.
    transfers.released.wait_for(lock, std::chrono::milliseconds(20),
                                [&] { return transfers.retired.empty(); });
    transfers.released.wait(lock, [&] { return transfers.releases == 0; });
    ++transfers.count;
    lock.unlock();
    return {&transfers, [](Transfers* all) {
                std::unique_lock ending(all->mutex);
                --all->count;
                all->release_if_idle(ending);
            }};
}

void retire(cl::Memory image) noexcept {
    auto& transfers = system::per_process<Transfers>();
    std::unique_lock lock(transfers.mutex);
    transfers.retired.push_back(std::move(image));
    transfers.release_if_idle(lock);
}

}  // namespace volfilter::detail::retirement
