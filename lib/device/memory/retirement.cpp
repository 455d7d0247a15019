#include "device/memory/retirement.hpp"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "platform/system.hpp"

namespace volfilter::detail::retirement {
namespace {

struct Transfers {
    std::mutex mutex;
    std::condition_variable ended;
    int count = 0;
    std::vector<cl::Memory> retired;
};

}  // namespace

Owner hold_off(const Device& device) {
    if (device.info().platform != "NVIDIA CUDA") return nullptr;
    auto& transfers = system::per_process<Transfers>();
    std::unique_lock lock(transfers.mutex);
    // Transfers that overlap without end would keep those images for good.
    transfers.ended.wait_for(lock, std::chrono::milliseconds(20), [&] { return transfers.retired.empty(); });
    ++transfers.count;
    lock.unlock();
    return {&transfers, [](Transfers* all) {
                const std::lock_guard ending(all->mutex);
                if (--all->count > 0) return;
                all->retired.clear();
                all->ended.notify_all();
            }};
}

void retire(cl::Memory image) noexcept {
    auto& transfers = system::per_process<Transfers>();
    const std::lock_guard lock(transfers.mutex);
    if (transfers.count > 0) transfers.retired.push_back(std::move(image));
    image = {};
}

}  // namespace volfilter::detail::retirement
