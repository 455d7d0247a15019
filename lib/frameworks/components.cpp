#include "volfilter/extend/components.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "frameworks/rows.hpp"
#include "graph/hooks.hpp"
#include "graph/packed_colours.hpp"

namespace volfilter::frameworks {
namespace {

/// Gathers its inputs as components or, if its one input has several, picks the one for the launch's channel.
class ComponentStage : public MapStage {
public:
    ComponentStage(int taken, int given) : taken_(taken), given_(given) {}

    int components(std::size_t /*input*/) const override { return taken_; }
    int output_components() const override { return given_; }
    bool raises_flags() const override { return false; }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const Kernel copy = built_in(launch, "frameworks/components.cl", "copy_component");
        for (int i = 0; i < given_; ++i) {
            copy(row_grid(launch.target, launch.region.extent), launch.inputs[i].memory,
                 launch.inputs[i].shape, taken_ > 1 ? launch.channel : 0, launch.output->memory,
                 launch.output->shape, i, to_int3(launch.region.start), to_int3(launch.region.extent));
        }
    }

private:
    int taken_;
    int given_;
};

class PickingStage final : public ComponentStage, public PicksComponent {
public:
    explicit PickingStage(int components) : ComponentStage(components, 1) {}
};

/// From the components of colours to their texels.
class PackingStage final : public MapStage {
public:
    explicit PackingStage(int components) : components_(components) {}

    double cost(const Target& /*target*/) const override { return 4; }
    int components(std::size_t /*input*/) const override { return components_; }
    bool raises_flags() const override { return false; }
    bool writes_textures() const override { return true; }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        built_in(launch, "frameworks/texels.cl", "pack_colours")(
            row_grid(launch.target, launch.region.extent), launch.inputs[0].memory, launch.inputs[0].shape,
            launch.output->memory, launch.output->shape, to_int3(launch.region.start),
            to_int3(launch.region.extent));
    }

private:
    int components_;
};

/// From texels to the launch's channel.
class UnpackingStage final : public MapStage {
public:
    double cost(const Target& /*target*/) const override { return 4; }
    bool raises_flags() const override { return false; }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        built_in(launch, "frameworks/texels.cl", "unpack_channel")(
            row_grid(launch.target, launch.region.extent), launch.inputs[0].memory, launch.inputs[0].shape,
            launch.channel, launch.output->memory, launch.output->shape, to_int3(launch.region.start),
            to_int3(launch.region.extent));
    }
};

/// What `as_channels` has made these of, or null.
Node components_behind(const Node& channels) {
    const Node& computed = channels->is_view ? channels->inputs.front() : channels;
    const bool are_picked = dynamic_cast<const PickingStage*>(computed->stage.get()) != nullptr;
    return are_picked ? computed->inputs.front() : nullptr;
}

}  // namespace

Node as_components(Graph& graph, const Node& channels) {
    const std::int64_t count = channels->info.channels;
    if (count == 1) return channels;
    if (const Node whole = components_behind(channels))
        return graph.described_as(whole, channels->info.of_channel(0));
    if (count > max_components)
        throw VolumeError(fmt::format("a voxel has at most {} components, not {}", max_components, count));
    std::vector<Node> inputs(count);
    for (std::int64_t i = 0; i < count; ++i) inputs[i] = graph.channel(channels, i);
    return as_components(graph, inputs);
}

Node as_components(Graph& graph, const std::vector<Node>& volumes) {
    const auto differs = [&](const Node& own) {
        return own->info.extent != volumes[0]->info.extent || own->info.type != volumes[0]->info.type;
    };
    if (volumes.empty() || volumes.size() > max_components || std::ranges::any_of(volumes, differs))
        throw ArgumentError(
            fmt::format("components are 1 to {} volumes of one extent and type", max_components));
    return graph.map(std::make_shared<ComponentStage>(1, static_cast<int>(volumes.size())), volumes,
                     volumes[0]->info);
}

Node as_channels(Graph& graph, const Node& components) {
    if (components->components == 1) return components;
    VolumeInfo info = components->info;
    info.meaning.channel_names.clear();
    if (std::exchange(info.channels, components->components) != 1)
        throw VolumeError("components become channels only where there is one channel");
    return graph.map(std::make_shared<PickingStage>(components->components), {components}, std::move(info));
}

}  // namespace volfilter::frameworks

volfilter::Node volfilter::packed_colours(Graph& graph, const Node& colours) {
    const VolumeInfo& info = colours->info;
    if (info.content != Content::colour || info.type != PixelType::uint8 || !info.scaling.is_identity()) {
        throw ArgumentError(
            fmt::format("the result is {} of {}, but the output texture is for colour of uint8; end with the "
                        "step colormap",
                        to_string(info.content), to_string(info.type)));
    }
    const Node components = frameworks::as_components(graph, colours);
    return graph.map(std::make_shared<frameworks::PackingStage>(components->components), {components},
                     {info.extent, PixelType::uint32, info.geometry, info.times});
}

volfilter::Node volfilter::unpacked_colours(Graph& graph, const Node& texels, const VolumeInfo& colours) {
    return graph.map(std::make_shared<frameworks::UnpackingStage>(), {texels}, colours);
}
