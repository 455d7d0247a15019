#include "volfilter/extend/components.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "frameworks/rows.hpp"

namespace volfilter::frameworks {
namespace {

/// Gathers its inputs as components or, if its one input has several, picks the one for the launch's channel.
class ComponentStage final : public MapStage {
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

}  // namespace

Node as_components(Graph& graph, const Node& channels) {
    const std::int64_t count = channels->info.channels;
    if (count == 1) return channels;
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
    return graph.map(std::make_shared<ComponentStage>(components->components, 1), {components},
                     std::move(info));
}

}  // namespace volfilter::frameworks
