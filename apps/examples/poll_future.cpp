// A GUI's thread polls futures. That alone makes progress, and continuations run where it says.
#include <deque>
#include <iostream>
#include <mutex>
#include <numeric>
#include <thread>
#include <volfilter/compute.hpp>

namespace vf = volfilter;

namespace {

/// Stands for a GUI's event loop.
class EventLoop {
public:
    void post(std::function<void()> task) {
        const std::lock_guard lock(mutex_);
        tasks_.push_back(std::move(task));
    }
    void run_pending() {
        std::unique_lock lock(mutex_);
        const auto pending = std::exchange(tasks_, {});
        lock.unlock();
        for (const auto& task : pending) task();
    }

private:
    std::mutex mutex_;
    std::deque<std::function<void()>> tasks_;
};

}  // namespace

int main() {
    const vf::Buffer<int> numbers(100);
    vf::Kernel::from_source(
        "kernel void count(global int* n) { n[get_global_id(0)] = get_global_id(0) + 1; }", "count")(100,
                                                                                                     numbers);

    // The read does not block, and takes its turn behind the kernel.
    const auto loop = std::make_shared<EventLoop>();
    const vf::Executor on_loop = [loop](std::function<void()> task) { loop->post(std::move(task)); };
    std::thread::id summed_on;
    const vf::Future<int> sum = numbers.read().then(on_loop, [&](const std::vector<int>& values) {
        summed_on = std::this_thread::get_id();
        return std::accumulate(values.begin(), values.end(), 0);
    });

    const std::vector<std::uint8_t> speck{5, 5, 5, 99, 5, 5};
    const vf::Future<vf::Volume> clean =
        vf::Pipeline(vf::Median{}).run_async(vf::Volume::view(speck.data(), {6, 1, 1}));

    for (const vf::Future<void> both = when_all(sum, clean); !both.ready(); std::this_thread::yield())
        loop->run_pending();

    const int filtered = clean.get().data<std::uint8_t>()[3];
    std::cout << "sum " << sum.get() << ", median " << filtered << '\n';
    return sum.get() == 5050 && filtered == 5 && summed_on == std::this_thread::get_id() ? 0 : 1;
}
