#include "run/right_of_way.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>

#include "platform/system.hpp"

namespace volfilter {
namespace {

struct Claims {
    using Clock = std::chrono::steady_clock;
    /// A run that takes longer is no frame. It may wait for the compiler, or even for a normal run.
    static constexpr std::chrono::milliseconds longest{100};

    std::mutex mutex;
    std::condition_variable ended;
    /// When each lapses, by its number.
    std::map<std::uint64_t, Clock::time_point> open;
    std::atomic<std::uint64_t> count{0};
};

thread_local bool has_right_of_way = false;

}  // namespace

RightOfWay::RightOfWay(Priority priority)
    : is_claimed_(priority == Priority::interactive && !has_right_of_way) {
    if (!is_claimed_) return;
    auto& claims = system::per_process<Claims>();
    const std::lock_guard lock(claims.mutex);
    number_ = claims.count++;
    claims.open.emplace(number_, Claims::Clock::now() + Claims::longest);
    has_right_of_way = true;
}

RightOfWay::~RightOfWay() {
    if (!is_claimed_) return;
    has_right_of_way = false;
    auto& claims = system::per_process<Claims>();
    const std::lock_guard lock(claims.mutex);
    claims.open.erase(number_);
    claims.ended.notify_all();
}

bool RightOfWay::must_be_given() {
    return !has_right_of_way && system::per_process<Claims>().count > 0;
}

void RightOfWay::give() {
    auto& claims = system::per_process<Claims>();
    std::unique_lock lock(claims.mutex);
    for (const auto& [number, lapses] : std::map(claims.open))
        claims.ended.wait_until(lock, lapses, [&, own = number] { return !claims.open.contains(own); });
}

}  // namespace volfilter
