#include "volfilter/on_device.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "device/memory/colour_texels.hpp"
#include "device/memory/turns.hpp"
#include "graph/packed_colours.hpp"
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

/// An RGBA texture. A graph takes its texels, so only those who read a source by themselves come here.
class ColourEnd final : public Source, public Sink, public PackedColours {
public:
    ColourEnd(const Texture& texture, VolumeInfo info)
        : info_(std::move(info)),
          texels_(Store::on_device(detail::texels_of(info_), {texture, PixelType::uint32})) {}

    std::shared_ptr<Source> texel_source() const override { return texels_; }
    std::shared_ptr<Sink> texel_sink() const override { return texels_; }

    const VolumeInfo& info() const override { return info_; }
    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        Volume texels(region.extent, PixelType::uint32);
        texels_->read(0, region, texels.mutable_frame(0));
        detail::pick_channel(texels.frame(0), frame, into);
    }

    void begin(const VolumeInfo& /*info*/) override {
        throw ArgumentError("a texture of colours can be written only as the sink of a pipeline");
    }
    void write(std::int64_t /*frame*/, const Region& /*region*/, const ConstVoxelSpan& /*voxels*/) override {
        begin(info_);
    }

private:
    VolumeInfo info_;
    std::shared_ptr<Store> texels_;
};

/// `info` is the texture's own, unless it only stands in for another.
template <class End>
std::shared_ptr<End> end_in(const Texture& texture, const VolumeInfo& info) {
    if (detail::has_colour_texels(info)) return std::make_shared<ColourEnd>(texture, info);
    return Store::on_device(info, transfer::Voxels::of(texture));
}

VolumeInfo smallest_like(VolumeInfo info) {
    info.extent = {2, 2, 2};
    return info;
}

}  // namespace

std::shared_ptr<Source> as_source(const RawBuffer& buffer, const VolumeInfo& info) {
    return store_in(buffer, info);
}

std::shared_ptr<Source> as_source(const Texture& texture) {
    return end_in<Source>(texture, transfer::description_of(texture));
}

std::shared_ptr<Sink> as_sink(const RawBuffer& buffer, const VolumeInfo& info) {
    return store_in(buffer, info);
}

std::shared_ptr<Sink> as_sink(const Texture& texture) {
    return end_in<Sink>(texture, transfer::description_of(texture));
}

std::shared_ptr<Source> source_like_a_texture(const Device& device, const VolumeInfo& info) {
    const Texture small = load_texture(device, as_source(Volume(smallest_like(info))));
    VolumeInfo as_loaded = small.info();
    as_loaded.extent = info.extent;
    return end_in<Source>(small, as_loaded);
}

std::shared_ptr<Sink> sink_like_a_texture(const Device& device, const VolumeInfo& info) {
    return end_in<Sink>(Texture::allocate(device, smallest_like(info)), info);
}

DeviceChoice join_device_ends(const Work& work, const RunOptions& options) {
    DeviceChoice choice{options.devices};
    std::vector<turns::End> ends;
    for (const auto& node : work.nodes) {
        const Store* store = as_store(node->source);
        if (store != nullptr && store->voxels() != nullptr) ends.push_back({store->voxels()->memory, false});
    }
    for (const Action& action : work.actions) {
        const Store* store = as_store(action.sink);
        if (store == nullptr) continue;
        const Memory& output = store->voxels()->memory;
        const auto is_output = [&](const turns::End& end) {
            return transfer::is_same_object(end.memory, output);
        };
        if (std::ranges::any_of(ends, is_output))
            throw ArgumentError("the output is an input too; a filter cannot work in place");
        ends.push_back({output, true});
    }
    if (ends.empty()) return choice;

    choice.held.push_back(turns::take_for_run(ends));
    for (const turns::End& end : ends) {
        choice.held.push_back(transfer::hold(end.memory));
        end.memory.device().finish();
    }
    if (choice.devices.empty()) choice.devices = {ends.front().memory.device()};
    return choice;
}

}  // namespace volfilter
