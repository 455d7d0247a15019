#include "device/loans.hpp"

#include <algorithm>
#include <condition_variable>
#include <list>

#include "core/system.hpp"
#include "core/threads.hpp"

namespace volfilter::detail::loans {
namespace {

struct Entry {
    Request request;
    std::weak_ptr<MemoryState> object;
    bool created = false;
    bool returned = false;

    bool overlaps(const void* start, std::size_t bytes) const {
        const auto a = reinterpret_cast<std::uintptr_t>(request.start);
        const auto b = reinterpret_cast<std::uintptr_t>(start);
        return !returned && a < b + bytes && b < a + request.bytes;
    }
};

struct Ledger {
    std::mutex mutex;
    std::condition_variable changed;
    std::list<Entry> entries;

    static Ledger& instance() { return system::per_process<Ledger>(); }

    /// Waits while an object over the range is being made, or has been dropped but not yet destroyed. A
    /// driver does that as soon as its commands end; if they take long, a reader does better to copy.
    void wait_until_steady(std::unique_lock<std::mutex>& lock, const void* start, std::size_t bytes,
                           bool to_write = false) {
        changed.wait_for(lock, std::chrono::milliseconds(to_write ? 60'000 : 250), [&] {
            return std::none_of(entries.begin(), entries.end(), [&](const Entry& entry) {
                return entry.overlaps(start, bytes) && (!entry.created || entry.object.expired());
            });
        });
    }

    /// Owners run the application's destructors, so they are released with no lock held.
    void release_owners() {
        std::list<Entry> done;
        const std::lock_guard lock(mutex);
        for (auto next = entries.begin(); next != entries.end();) {
            const auto entry = next++;
            if (entry->returned) done.splice(done.end(), entries, entry);
        }
    }
};

thread_local bool dropping_on_this_thread = false;

void mark_returned(Entry& entry) {
    Ledger& ledger = Ledger::instance();
    const std::lock_guard lock(ledger.mutex);
    entry.returned = true;
    ledger.changed.notify_all();
}

void CL_CALLBACK on_destroyed(cl_mem /*object*/, void* entry) {
    mark_returned(*static_cast<Entry*>(entry));
    // A callback must not block, and an owner's destructor might.
    if (!dropping_on_this_thread && !exiting())
        run_in_background([] { Ledger::instance().release_owners(); });
}

void drop(cl::Memory handle) {
    dropping_on_this_thread = true;
    handle = nullptr;
    dropping_on_this_thread = false;
    Ledger::instance().release_owners();
}

}  // namespace

std::shared_ptr<MemoryState> lend(Request request,
                                  const std::function<std::shared_ptr<MemoryState>()>& create) {
    Ledger& ledger = Ledger::instance();
    std::unique_lock lock(ledger.mutex);
    ledger.wait_until_steady(lock, request.start, request.bytes, !request.read_only);
    for (const Entry& entry : ledger.entries) {
        if (!entry.overlaps(request.start, request.bytes)) continue;
        const Request& other = entry.request;
        const bool equal = other.start == request.start && other.bytes == request.bytes &&
                           other.shape == request.shape && other.read_only && request.read_only;
        // The first loan's owner must be good for the second too.
        const bool kept_alive = other.owner != nullptr || request.owner == nullptr;
        return equal && kept_alive ? entry.object.lock() : nullptr;
    }
    const bool read_only = request.read_only;
    Entry& entry = ledger.entries.emplace_back(Entry{std::move(request), {}});
    lock.unlock();

    std::shared_ptr<MemoryState> object;
    try {
        object = create();
        check(clSetMemObjectDestructorCallback(object->handle(), &on_destroyed, &entry),
              "clSetMemObjectDestructorCallback");
    } catch (...) {
        object = nullptr;
        mark_returned(entry);
        ledger.release_owners();
        throw;
    }
    object->made_by = HostMemory::use;
    object->read_only = read_only;
    object->on_release = &drop;
    lock.lock();
    entry.object = object;
    entry.created = true;
    ledger.changed.notify_all();
    return object;
}

void await_return(const void* start, std::size_t bytes) {
    Ledger& ledger = Ledger::instance();
    {
        std::unique_lock lock(ledger.mutex);
        ledger.wait_until_steady(lock, start, bytes);
    }
    ledger.release_owners();
}

}  // namespace volfilter::detail::loans
