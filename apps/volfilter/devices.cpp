#include "devices.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include <map>

#include "console.hpp"
#include "core/text.hpp"
#include "device/drivers.hpp"
#include "vetting/verdicts.hpp"
#include "volfilter/device.hpp"
#include "volfilter/error.hpp"

namespace volfilter::command {
namespace {

/// What is known of a device, with buffers and with textures.
struct Standing {
    std::optional<Verdict> buffers;
    std::optional<Verdict> textures;
};

bool has_failed(const std::optional<Verdict>& verdict) {
    return verdict && verdict->outcome == Verdict::Outcome::failed;
}

Standing standing_of(const Device& device, bool checks) {
    const auto verdict = [&](bool with_textures) {
        return checks ? vetting::examine(device, with_textures)
                      : vetting::known_verdict(device, with_textures);
    };
    Standing standing{verdict(false), std::nullopt};
    if (!has_failed(standing.buffers) && device.info().max_texture != Extent{})
        standing.textures = verdict(true);
    return standing;
}

std::string word_for(const std::optional<Verdict>& verdict) {
    return verdict ? std::array{"tested", "passed", "failed"}.at(static_cast<std::size_t>(verdict->outcome))
                   : "untried";
}

std::string describe(const Standing& standing) {
    if (has_failed(standing.buffers)) return "failed: " + standing.buffers->reason;
    const std::string word = word_for(standing.buffers);
    const std::string text = word == "tested"   ? "tested with this release"
                             : word == "passed" ? "passed the known answers"
                                                : "untried; its first use tries it on known answers";
    return has_failed(standing.textures) ? text + ", but failed with textures: " + standing.textures->reason
                                         : text;
}

nlohmann::ordered_json to_json(const DeviceInfo& info, const Standing& standing, std::size_t index,
                               bool is_default) {
    const auto& blamed = has_failed(standing.buffers) ? standing.buffers : standing.textures;
    return {{"index", index},
            {"name", info.name},
            {"kind", to_string(info.kind)},
            {"default", is_default},
            {"platform", info.platform},
            {"version", info.version},
            {"driver", info.driver},
            {"compute_units", info.compute_units},
            {"memory", info.memory},
            {"max_allocation", info.max_allocation},
            {"local_memory", info.local_memory},
            {"max_group_size", info.max_group_size},
            {"max_texture", {info.max_texture.x, info.max_texture.y, info.max_texture.z}},
            {"shares_host_memory", info.shares_host_memory},
            {"verdict", word_for(standing.buffers)},
            {"texture_verdict", word_for(standing.textures)},
            {"fault", blamed ? blamed->reason : ""}};
}

void print_text(const DeviceInfo& info, const Standing& standing, std::size_t index, bool is_default) {
    fmt::print("{}: {} ({}{})\n", index, info.name, to_string(info.kind), is_default ? ", default" : "");
    fmt::print("   driver    {} {}, {}\n", info.platform, info.driver, info.version);
    fmt::print("   compute   {} units, work-groups of {}\n", info.compute_units, info.max_group_size);
    fmt::print("   memory    {}{}, {} at once, {} local\n", text::format_bytes(info.memory),
               info.shares_host_memory ? " shared with the host" : "",
               text::format_bytes(info.max_allocation), text::format_bytes(info.local_memory));
    fmt::print("   textures  {}\n",
               info.max_texture == Extent{} ? "none" : "up to " + to_string(info.max_texture));
    fmt::print("   verdict   {}\n", harmless(describe(standing)));
}

void print_driver_faults(std::FILE* to) {
    for (const auto& [registration, reason] : detail::driver_faults())
        fmt::print(to, "{}\n", harmless(fmt::format("{}: {}", registration, reason)));
}

}  // namespace

void print_devices(bool as_json, bool checks) {
    const std::vector<Device> devices = Device::all();
    std::map<_cl_device_id*, Standing> standings;
    for (const Device& device : devices) standings[device.native()] = standing_of(device, checks);
    _cl_device_id* chosen = nullptr;
    bool has_told_faults = false;
    try {
        for (const Device& device : vetting::candidates_for({})) {
            if (chosen == nullptr && !has_failed(standings[device.native()].buffers))
                chosen = device.native();
        }
    } catch (const DeviceError& error) {
        fmt::print(as_json || !devices.empty() ? stderr : stdout, "volfilter: {}\n", harmless(error.what()));
        has_told_faults = true;
    }
    auto list = nlohmann::ordered_json::array();
    for (std::size_t i = 0; i < devices.size(); ++i) {
        const Standing& standing = standings[devices[i].native()];
        const bool is_default = devices[i].native() == chosen;
        as_json ? list.push_back(to_json(devices[i].info(), standing, i, is_default))
                : print_text(devices[i].info(), standing, i, is_default);
    }
    if (as_json) fmt::print("{}\n", list.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
    if (!checks) return;
    if (!has_told_faults) print_driver_faults(as_json ? stderr : stdout);
    if (std::fflush(stdout); chosen == nullptr) throw DeviceError("there is no device that a run could use");
}

}  // namespace volfilter::command
