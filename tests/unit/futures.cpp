#include <doctest/doctest.h>

#include <future>
#include <thread>

#include "support/volumes.hpp"
#include "volfilter/opencl.hpp"

using namespace std::chrono_literals;

namespace {

vf::Kernel store(const vf::Device& device = vf::Device::get_default()) {
    return vf::Kernel::from_source("kernel void store(global int* to, int value) { *to = value; }", "store",
                                   device);
}

/// A device whose commands wait until they are let through.
class Gate {
public:
    Gate() {
        const std::vector<cl::Event> after{event_};
        number.read().get();
        cl_queue_of(device).enqueueBarrierWithWaitList(&after, &barrier_);
    }
    void open(cl_int status = CL_COMPLETE) { event_.setStatus(status); }

    const vf::Device device = test::twin_of(vf::Device::get_default());
    const vf::Buffer<int> number{1, device};
    const vf::Kernel kernel = store(device);

private:
    cl::UserEvent event_{cl_context_of(device)};
    cl::Event barrier_;  // POCL 3.1 aborts if a command fails whose event nobody holds
};

}  // namespace

TEST_CASE("eight threads that share a device poll 10,000 futures, and lose none") {
    const vf::Kernel kernel = store();
    std::atomic<int> right = 0;
    std::atomic<int> continued = 0;
    {
        std::vector<std::jthread> threads;
        threads.reserve(8);
        for (int thread = 0; thread < 8; ++thread) {
            threads.emplace_back([&, thread] {
                const vf::Buffer<int> number(1);
                std::vector<vf::Future<void>> continuations;
                for (int value = thread; value < 10'000; value += 8) {
                    continuations.push_back(kernel(1, number, value).then([&] { ++continued; }));
                    const auto read = number.read();
                    while (!read.ready()) std::this_thread::yield();
                    right += read.get()[0] == value ? 1 : 0;
                }
                when_all(continuations).get();
            });
        }
    }
    CHECK(right == 10'000);
    CHECK(continued == 10'000);
}

TEST_CASE("a future is pending until its command has run") {
    Gate gate;
    const vf::Future<void> stored = gate.kernel(1, gate.number, 5);
    const auto doubled =
        gate.number.read().then([](const std::vector<int>& values) { return 2 * values[0]; });
    const vf::Future<void> both = when_all(stored, doubled);
    CHECK_FALSE(stored.ready());
    CHECK_FALSE(both.wait_for(5ms));
    gate.open();
    CHECK(both.wait_for(60s));
    CHECK(doubled.get() == 10);
    CHECK(when_all(std::vector{doubled, doubled}).get() == std::vector{10, 10});
}

TEST_CASE("a failed command arrives as an exception, also through continuations") {
    cl::UserEvent event(cl_context_of(vf::Device::get_default()));
    const vf::Future<void> polled = vf::adopt_event(event());
    bool ran = false;
    const vf::Future<void> next = vf::adopt_event(event()).then([&] { ran = true; });
    event.setStatus(CL_OUT_OF_RESOURCES);
    while (!polled.ready()) std::this_thread::yield();
    CHECK_REFUSED(vf::DeviceError, "CL_OUT_OF_RESOURCES", polled.get());
    CHECK_REFUSED(vf::DeviceError, "CL_OUT_OF_RESOURCES", when_all(next).get());
    CHECK_FALSE(ran);
}

// OpenCL leaves it to the driver whether a queue goes on after a failure. POCL's does not, and Intel's does.
TEST_CASE("a kernel behind a failed command either fails too, or has run") {
    Gate gate;
    const vf::Future<void> stored = gate.kernel(1, gate.number, 5);
    const vf::Future<void> next = stored.then([] {});
    gate.open(CL_OUT_OF_RESOURCES);
    const std::string failure = test::message_of<vf::DeviceError>([&] { stored.get(); });
    if (failure.find(" failed ") == std::string::npos) {
        CHECK_NOTHROW(next.get());
        CHECK(gate.number.read().get()[0] == 5);
    } else {
        CHECK_THROWS_AS(next.get(), vf::DeviceError);
    }
}

TEST_CASE("continuations run on the executor, or on a thread that may block") {
    const vf::Buffer<int> number(1);
    std::promise<std::function<void()>> posted;
    const auto where = store()(1, number, 1)
                           .then([&](std::function<void()> task) { posted.set_value(std::move(task)); },
                                 [] { return std::this_thread::get_id(); });
    posted.get_future().get()();
    CHECK(where.get() == std::this_thread::get_id());

    // On the driver's thread, these waits would never end.
    std::vector<vf::Future<int>> nested;
    nested.reserve(32);
    for (int i = 0; i < 32; ++i) {
        nested.push_back(store()(1, number, 7).then([&] {
            return number.read().then([](auto values) { return values[0]; }).get();
        }));
    }
    CHECK(when_all(nested).get() == std::vector(32, 7));
    CHECK(store()(1, number, 8).then([&] { return number.read(); }).get() == std::vector{8});
    CHECK_THROWS_AS(store()(1, number, 8).then([] { throw std::logic_error("mine"); }).get(),
                    std::logic_error);
}

TEST_CASE("cancel skips what has not begun") {
    Gate gate;
    bool ran = false;
    const vf::Future<void> next = gate.kernel(1, gate.number, 5).then([&] { ran = true; });
    next.cancel();
    gate.open();
    CHECK_THROWS_AS(next.get(), vf::Cancelled);
    CHECK_FALSE(ran);
    const auto read = gate.number.read();
    read.wait();
    read.cancel();
    CHECK(read.get().size() == 1);
}

TEST_CASE("dropping a pending future neither blocks nor stops the work") {
    Gate gate;
    std::promise<int> seen;
    gate.number.write({3});
    gate.number.read();
    gate.number.read().then([&](const std::vector<int>& values) { seen.set_value(values[0]); });
    gate.open();
    CHECK(seen.get_future().get() == 3);
}

TEST_CASE("a chain of futures may be of any length") {
    const auto gate = std::make_shared<vf::detail::Completion>();
    vf::Future<void> last(gate);
    for (int i = 0; i < 100'000; ++i) last = when_all(last);
    CHECK(!last.ready());
    gate->finish();
    CHECK(last.ready());
}
