#include "interpreter.hpp"

#include <chrono>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "platform/system.hpp"

namespace volfilter::python {
namespace {

struct Dropped {
    std::mutex mutex;
    std::vector<PyObject*> objects;
    bool scheduled = false;
    bool stopped = false;
};

int release_when_asked(void* /*unused*/) {
    auto& dropped = system::per_process<Dropped>();
    {
        const std::lock_guard lock(dropped.mutex);
        dropped.scheduled = false;
    }
    release_dropped();
    return 0;
}

void drop(PyObject* object) {
    auto& dropped = system::per_process<Dropped>();
    const std::lock_guard lock(dropped.mutex);
    if (dropped.stopped) return;
    dropped.objects.push_back(object);
    if (!dropped.scheduled) dropped.scheduled = Py_AddPendingCall(&release_when_asked, nullptr) == 0;
}

}  // namespace

Unlocked::~Unlocked() {
    try {
        PyEval_RestoreThread(state_);
    } catch (...) {
        // Before 3.14, an interpreter that is ending stops a daemon thread here by unwinding it, which would
        // abort the process. Later ones let the thread sleep, and so does this.
        for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
}

Owner owner_of(nb::object object) {
    return {object.release().ptr(), &drop};
}

void release_dropped() {
    auto& dropped = system::per_process<Dropped>();
    std::unique_lock lock(dropped.mutex);
    const std::vector<PyObject*> objects = std::exchange(dropped.objects, {});
    lock.unlock();
    for (PyObject* object : objects) Py_DECREF(object);
}

void stop_releasing() {
    auto& dropped = system::per_process<Dropped>();
    {
        const std::lock_guard lock(dropped.mutex);
        dropped.stopped = true;
    }
    release_dropped();
}

}  // namespace volfilter::python
