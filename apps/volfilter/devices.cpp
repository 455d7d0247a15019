#include "devices.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "volfilter/device.hpp"
#include "volfilter/error.hpp"

namespace volfilter::command {
namespace {

nlohmann::ordered_json to_json(const DeviceInfo& info, std::size_t index, bool is_default) {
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
            {"shares_host_memory", info.shares_host_memory}};
}

void print_text(const DeviceInfo& info, std::size_t index, bool is_default) {
    fmt::print("{}: {} ({}{})\n", index, info.name, to_string(info.kind), is_default ? ", default" : "");
    fmt::print("   driver    {} {}, {}\n", info.platform, info.driver, info.version);
    fmt::print("   compute   {} units, work-groups of {}\n", info.compute_units, info.max_group_size);
    fmt::print("   memory    {}{}, {} at once, {} local\n", text::format_bytes(info.memory),
               info.shares_host_memory ? " shared with the host" : "",
               text::format_bytes(info.max_allocation), text::format_bytes(info.local_memory));
    fmt::print("   textures  {}\n",
               info.max_texture == Extent{} ? "none" : "up to " + to_string(info.max_texture));
}

}  // namespace

void print_devices(bool as_json) {
    const std::vector<Device> devices = Device::all();
    _cl_device_id* chosen = nullptr;
    try {
        chosen = Device::get_default().native();
    } catch (const DeviceError& error) {
        fmt::print(as_json || !devices.empty() ? stderr : stdout, "volfilter: {}\n", error.what());
    }
    auto list = nlohmann::ordered_json::array();
    for (std::size_t i = 0; i < devices.size(); ++i) {
        const bool is_default = devices[i].native() == chosen;
        as_json ? list.push_back(to_json(devices[i].info(), i, is_default))
                : print_text(devices[i].info(), i, is_default);
    }
    if (as_json) fmt::print("{}\n", list.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace volfilter::command
