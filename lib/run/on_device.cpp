#include "volfilter/on_device.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "run/on_device.hpp"
#include "stores/store.hpp"

namespace volfilter {
namespace {

std::shared_ptr<Store> store_in(const RawBuffer& buffer, const VolumeInfo& info) {
    info.validate();
    if (info.frames() != 1 || !is_native(info.type) || !info.scaling.is_identity())
        throw ArgumentError("a volume in a buffer is one frame of unscaled voxels of up to 32 bits");
    if (buffer.bytes() < info.bytes()) {
        throw ArgumentError(fmt::format("{} {} takes {} bytes, but the buffer has {}", to_string(info.extent),
                                        to_string(info.type), info.bytes(), buffer.bytes()));
    }
    return Store::on_device(info, transfer::Voxels::packed(buffer, info.type, info.extent));
}

std::shared_ptr<Store> store_in(const Texture& texture) {
    return Store::on_device(texture.info(), transfer::Voxels::of(texture));
}

}  // namespace

std::shared_ptr<Source> as_source(const RawBuffer& buffer, const VolumeInfo& info) {
    return store_in(buffer, info);
}

std::shared_ptr<Source> as_source(const Texture& texture) {
    return store_in(texture);
}

std::shared_ptr<Sink> as_sink(const RawBuffer& buffer, const VolumeInfo& info) {
    return store_in(buffer, info);
}

std::shared_ptr<Sink> as_sink(const Texture& texture) {
    return store_in(texture);
}

DeviceChoice join_device_ends(const Work& work, const RunOptions& options) {
    DeviceChoice choice{options.devices, options.path};
    std::vector<Memory> ends;
    for (const auto& node : work.nodes) {
        const Store* store = as_store(node->source);
        if (store != nullptr && store->voxels() != nullptr)
            transfer::require_readable(ends.emplace_back(store->voxels()->memory));
    }
    const bool reads_texture = std::ranges::any_of(ends, &Memory::is_texture);
    for (const Action& action : work.actions) {
        const Store* store = as_store(action.sink);
        if (store == nullptr) continue;
        const Memory& output = store->voxels()->memory;
        if (std::ranges::any_of(ends,
                                [&](const Memory& end) { return transfer::is_same_object(end, output); }))
            throw ArgumentError("the output is an input too; a filter cannot work in place");
        transfer::require_writable(ends.emplace_back(output));
    }
    if (ends.empty()) return choice;

    for (const Memory& end : ends) end.device().finish();
    if (choice.devices.empty()) choice.devices = {ends.front().device()};
    // A GPU samples as fast as it reads a buffer, and here that saves a copy.
    const DeviceInfo& first = choice.devices.front().info();
    if (choice.path == Path::automatic && reads_texture && choice.devices.size() == 1 &&
        first.kind == DeviceKind::gpu && first.max_texture != Extent{}) {
        choice.path = Path::texture;
    }
    return choice;
}

}  // namespace volfilter
