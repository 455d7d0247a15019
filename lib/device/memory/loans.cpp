#include "device/memory/loans.hpp"

#include <algorithm>
#include <condition_variable>
#include <list>

#include "device/memory/retirement.hpp"
#include "platform/system.hpp"
#include "platform/threads.hpp"

namespace volfilter::detail::loans {
namespace {

/// Never used twice, since a driver may speak of a loan long after it has ended.
using LoanNumber = std::uintptr_t;

struct Entry {
    LoanNumber number;
    Request request;
    std::weak_ptr<MemoryState> object{};
    bool created = false;
    bool is_idle = false;  ///< none of our commands can touch the range, so it may be lent again
    bool needs_owner = true;

    bool overlaps(const void* start, std::size_t bytes) const {
        const auto a = reinterpret_cast<std::uintptr_t>(request.start);
        const auto b = reinterpret_cast<std::uintptr_t>(start);
        return !is_idle && a < b + bytes && b < a + request.bytes;
    }
};

struct Ledger {
    std::mutex mutex;
    std::condition_variable changed;
    std::list<Entry> entries;
    LoanNumber next_number = 0;

    static Ledger& instance() { return system::per_process<Ledger>(); }

    /// Waits while an object over the range is being made, or has been dropped and its commands have not
    /// ended. If they take long, a reader does better to copy.
    void wait_until_steady(std::unique_lock<std::mutex>& lock, const void* start, std::size_t bytes,
                           bool to_write = false) {
        changed.wait_for(lock, std::chrono::milliseconds(to_write ? 60'000 : 250), [&] {
            return std::none_of(entries.begin(), entries.end(), [&](const Entry& entry) {
                return entry.overlaps(start, bytes) && (!entry.created || entry.object.expired());
            });
        });
    }

    /// Returns whether that leaves an owner to release.
    bool end(LoanNumber number, bool needs_owner) {
        const std::lock_guard lock(mutex);
        const auto entry = std::ranges::find(entries, number, &Entry::number);
        if (entry == entries.end()) return false;
        entry->is_idle = true;
        entry->needs_owner = entry->needs_owner && needs_owner;
        changed.notify_all();
        return !entry->needs_owner;
    }

    bool has_ended(LoanNumber number) {
        const std::lock_guard lock(mutex);
        const auto entry = std::ranges::find(entries, number, &Entry::number);
        return entry == entries.end() || entry->is_idle;
    }

    /// Owners run the application's destructors, so they are released with no lock held.
    void release_owners() {
        std::list<Entry> done;
        const std::lock_guard lock(mutex);
        for (auto next = entries.begin(); next != entries.end();) {
            const auto entry = next++;
            if (!entry->needs_owner) done.splice(done.end(), entries, entry);
        }
    }
};

thread_local bool dropping_on_this_thread = false;

/// For callbacks, which must not block, as an owner's destructor might.
void end_loan(LoanNumber number, bool needs_owner) {
    if (Ledger::instance().end(number, needs_owner) && !dropping_on_this_thread && !exiting())
        run_in_background([] { Ledger::instance().release_owners(); });
}

void CL_CALLBACK on_destroyed(cl_mem /*object*/, void* number) {
    end_loan(reinterpret_cast<LoanNumber>(number), false);
}

void drop(LoanNumber number, MemoryState& object, Context& context) {
    dropping_on_this_thread = true;
    if (object.image) retirement::retire(std::move(object.handle));
    object.handle = nullptr;
    // Of a handle that the application has, or a mapping that could not be ended, only the driver knows the
    // end.
    const bool needs_owner = object.is_exposed || object.unmap_failed;
    if (!Ledger::instance().has_ended(number)) context.after_commands([=] { end_loan(number, needs_owner); });
    dropping_on_this_thread = false;
    Ledger::instance().release_owners();
}

}  // namespace

std::shared_ptr<MemoryState> lend(const Device& device, Request request,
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
    const LoanNumber number = ledger.next_number++;
    Entry& entry = ledger.entries.emplace_back(Entry{number, std::move(request)});
    lock.unlock();

    std::shared_ptr<MemoryState> object;
    try {
        object = create();
        void* const tag = reinterpret_cast<void*>(number);  // NOLINT(performance-no-int-to-ptr)
        check(clSetMemObjectDestructorCallback(object->handle(), &on_destroyed, tag),
              "clSetMemObjectDestructorCallback");
    } catch (...) {
        object = nullptr;
        ledger.end(number, false);
        ledger.release_owners();
        throw;
    }
    object->made_by = HostMemory::use;
    object->read_only = read_only;
    object->on_release = [number, context = device.state().context](MemoryState& ended) {
        drop(number, ended, *context);
    };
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
