#include "run/resources.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/system.hpp"

namespace volfilter {
namespace {

/// GPUs first: a volume of one brick goes to the first.
std::vector<Target> targets_for(const RunOptions& options) {
    std::vector<Target> targets;
    const std::vector<Device> devices = options.devices.empty() ? Device::select() : options.devices;
    for (const Device& device : devices) {
        const Path path = options.path == Path::automatic ? Path::buffer : options.path;
        if (path == Path::texture && device.info().max_texture == Extent{}) {
            throw DeviceError(fmt::format("{} has no 3D images; use --path buffer", device.info().name));
        }
        require_sound(device, false);
        // A CPU emulates samplers. Devices that share a volume must give the same bits, which their samplers'
        // filters do not.
        const bool mixes = options.path == Path::automatic && devices.size() == 1 &&
                           device.info().kind == DeviceKind::gpu && device.info().max_texture != Extent{};
        targets.push_back({device, path, mixes});
    }
    std::stable_partition(targets.begin(), targets.end(),
                          [](const Target& target) { return target.device.info().kind == DeviceKind::gpu; });
    return targets;
}

/// Reading the system's figures takes longer than a small job does, so they are kept for a second.
std::size_t default_budget() {
    static std::mutex mutex;
    static std::size_t budget = 0;
    static Monitor::Clock::time_point stale_at;
    const std::lock_guard lock(mutex);
    if (const auto now = Monitor::Clock::now(); now >= stale_at) {
        budget = std::max<std::size_t>(system::available_memory() / 2, 32 << 20);
        stale_at = now + std::chrono::seconds(1);
    }
    return budget;
}

}  // namespace

void require_sound(const Device& device, bool with_textures) {
    const Verdict verdict = device.verdict(with_textures);
    if (verdict.outcome != Verdict::Outcome::failed) return;
    throw DeviceError(fmt::format("{} cannot be trusted{}: {}", device.info().name,
                                  with_textures ? " with textures, unlike with --path buffer" : "",
                                  verdict.reason));
}

std::size_t budget_of(const RunOptions& options) {
    return options.memory > 0 ? options.memory : default_budget();
}

Resources resources_for(const RunOptions& options, bool needs_device, Monitor& monitor) {
    Resources resources{needs_device ? targets_for(options) : std::vector<Target>{}, options.host_memory,
                        budget_of(options)};
    for (std::size_t i = 0; monitor.is_logging() && i < resources.targets.size(); ++i) {
        const Target& target = resources.targets[i];
        monitor.log(fmt::format("device {}: {} ({}), path {}", i, target.device.info().name,
                                to_string(target.device.info().kind),
                                target.mixes_paths             ? "buffer, or texture by stage"
                                : target.path == Path::texture ? "texture"
                                                               : "buffer"));
    }
    return resources;
}

}  // namespace volfilter
