#include "device/memory/turns.hpp"

#include <algorithm>

#include "core/cancelling.hpp"
#include "device/memory/memory_state.hpp"
#include "platform/system.hpp"
#include "platform/threads.hpp"

namespace volfilter::turns {
namespace {

/// One for all objects, so that a run takes all of its ends at once.
struct Turns {
    std::mutex mutex;
    std::condition_variable changed;
};

int& runs_at(const End& end) {
    return end.is_written ? end.memory.state()->writing_runs : end.memory.state()->reading_runs;
}

bool is_wanted_by_a_mapping(const End& end) {
    const detail::MemoryState& state = *end.memory.state();
    return state.waiting_mappings > 0 || (end.is_written ? state.mappings != 0 : state.mappings < 0);
}

}  // namespace

std::shared_ptr<void> take_for_run(std::vector<End> ends) {
    auto& turns = system::per_process<Turns>();
    std::unique_lock lock(turns.mutex);
    // The holder of the mapping may itself be waiting for this run.
    const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(5);
    while (is_in_background() && std::ranges::any_of(ends, is_wanted_by_a_mapping) &&
           std::chrono::steady_clock::now() < limit) {
        turns.changed.wait_for(lock, std::chrono::milliseconds(20));
        lock.unlock();
        CancelScope::poll();
        lock.lock();
    }
    for (const End& end : ends) end.memory.state()->require_usable(end.is_written);
    for (const End& end : ends) ++runs_at(end);
    lock.unlock();
    return {nullptr, [&turns, ends = std::move(ends)](void*) {
                const std::lock_guard ending(turns.mutex);
                for (const End& end : ends) --runs_at(end);
                turns.changed.notify_all();
            }};
}

void begin_mapping(detail::MemoryState& state, MapMode mode) {
    auto& turns = system::per_process<Turns>();
    const bool writes = mode != MapMode::read;
    std::unique_lock lock(turns.mutex);
    if (!CancelScope::is_open()) {
        ++state.waiting_mappings;
        turns.changed.wait(lock,
                           [&] { return state.writing_runs == 0 && (!writes || state.reading_runs == 0); });
        --state.waiting_mappings;
    }
    state.require_usable(writes);
    state.mappings += writes ? detail::MemoryState::mapped_for_writing : 1;
}

void end_mapping(detail::MemoryState& state, MapMode mode) {
    auto& turns = system::per_process<Turns>();
    const std::lock_guard lock(turns.mutex);
    state.mappings -= mode == MapMode::read ? 1 : detail::MemoryState::mapped_for_writing;
    turns.changed.notify_all();
}

}  // namespace volfilter::turns
