// Which device a run gets.

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/text.hpp"
#include "device/drivers.hpp"
#include "device/installation.hpp"
#include "platform/system.hpp"
#include "vetting/verdicts.hpp"
#include "volfilter/error.hpp"

namespace volfilter {
namespace {

std::string typed_choice(std::string_view choice) {
    return choice.empty() ? system::environment("VOLFILTER_DEVICE").value_or("") : std::string(choice);
}

/// A line for each.
std::string driver_faults_as_text() {
    std::string lines;
    for (const auto& [registration, reason] : detail::driver_faults())
        lines += fmt::format("\n{}: {}", registration, reason);
    return lines;
}

std::vector<Device> some_devices() {
    std::vector<Device> devices = Device::all();
    if (!devices.empty()) return devices;
    throw DeviceError(fmt::format(
        "there is no OpenCL device. Install your GPU's OpenCL driver or, to run on the CPU:\n    {}{}",
        detail::Installation().driver_command(), driver_faults_as_text()));
}

/// A GPU before a CPU, one with its own memory before one without, then the larger.
bool is_better(const Device& a, const Device& b) {
    const auto rank = [](const DeviceInfo& info) {
        return std::tuple(info.kind == DeviceKind::gpu, info.kind == DeviceKind::cpu,
                          !info.shares_host_memory, std::int64_t{info.compute_units} * info.clock_mhz);
    };
    return rank(a.info()) > rank(b.info());
}

}  // namespace

std::vector<Device> vetting::candidates_for(std::string_view choice) {
    std::vector<Device> devices = some_devices();
    const std::string typed = typed_choice(choice);
    const std::string wanted = text::lower(text::trim(typed));
    if (wanted == "all") return devices;

    const std::optional<std::int64_t> index = text::to_integer(wanted);
    if (index && *index >= 0 && *index < std::ssize(devices)) return {devices[*index]};
    std::vector<Device> matches;
    std::string known;
    for (std::size_t i = 0; i < devices.size(); ++i) {
        const DeviceInfo& info = devices[i].info();
        const bool by_kind = wanted == "cpu" || wanted == "gpu";
        const bool by_name = !by_kind && !(index && wanted.size() <= 2);  // "4090" is a name, and "1" is not
        if ((by_kind && wanted == to_string(info.kind)) ||
            (by_name && text::lower(info.name + " " + info.platform).find(wanted) != std::string::npos)) {
            matches.push_back(devices[i]);
        }
        known += fmt::format("{}{}: {} ({})", i == 0 ? "" : ", ", i, info.name, to_string(info.kind));
    }
    if (matches.empty()) {
        throw DeviceError(fmt::format("no OpenCL device matches '{}'{}; the devices are {}{}", typed,
                                      choice.empty() ? " (from VOLFILTER_DEVICE)" : "", known,
                                      driver_faults_as_text()));
    }
    std::ranges::stable_sort(matches, is_better);
    return matches;
}

std::vector<Device> Device::select(std::string_view choice) {
    const bool takes_all = text::lower(text::trim(typed_choice(choice))) == "all";
    std::vector<Device> sound;
    std::string faults;
    for (const Device& device : vetting::candidates_for(choice)) {
        const Verdict verdict = device.verdict();
        if (verdict.outcome == Verdict::Outcome::failed) {
            faults += fmt::format("{} cannot be trusted: {}\n", device.info().name, verdict.reason);
            continue;
        }
        sound.push_back(device);
        if (!takes_all) break;
    }
    if (sound.empty())
        throw DeviceError(
            faults + "Choose another device or driver; 'volfilter devices --check' tries them all again.");
    return sound;
}

Device Device::get_default() {
    return select().front();
}

}  // namespace volfilter
