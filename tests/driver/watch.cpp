#include "driver/watch.hpp"

#include <mutex>
#include <optional>

namespace test::driver {
namespace {

struct Record {
    std::size_t limit;
    std::vector<Allocation> allocations{};
    int refusals = 0;
    int launches = 0;
};

std::mutex mutex;
std::optional<Record> record;

}  // namespace

bool admit(const Allocation& allocation) {
    const std::lock_guard lock(mutex);
    if (!record) return true;
    if (allocation.bytes <= record->limit) {
        record->allocations.push_back(allocation);
        return true;
    }
    ++record->refusals;
    return false;
}

void count_launch() {
    const std::lock_guard lock(mutex);
    if (record) ++record->launches;
}

Watch::Watch(std::size_t limit) {
    const std::lock_guard lock(mutex);
    record = Record{limit};
}

Watch::~Watch() {
    const std::lock_guard lock(mutex);
    record.reset();
}

std::vector<Allocation> Watch::allocations() const {
    const std::lock_guard lock(mutex);
    return record->allocations;
}

int Watch::refusals() const {
    const std::lock_guard lock(mutex);
    return record->refusals;
}

int Watch::launches() const {
    const std::lock_guard lock(mutex);
    return record->launches;
}

}  // namespace test::driver
