#include "plan/fingerprint.hpp"

#include <algorithm>
#include <cmath>

namespace volfilter {
namespace {

class Printer {
public:
    explicit Printer(const std::vector<Target>& targets) : targets_(targets) {}

    template <class... Numbers>
    void add(Numbers... numbers) {
        (print.push_back(static_cast<std::int64_t>(numbers)), ...);
    }
    void add(const Extent& extent) { add(extent.x, extent.y, extent.z); }

    void add(const std::vector<Node>& nodes) {
        add(nodes.size());
        for (const Node& node : nodes) add(node->number);
    }

    void add_stage(const Stage* stage) {
        add(stage != nullptr);
        if (stage == nullptr) return;
        add(stage->samples(), stage->needs_textures(), stage->interpolates(),
            std::ceil(stage->texture_gain()), has_grain(*stage));
        add(stage->grain());
    }

    template <class End>
    void add_end(const std::shared_ptr<End>& end) {
        add(end != nullptr);
        if (!end) return;
        const Layout layout = end->layout();
        add(layout.access, layout.lending, layout.working_memory);
        add(layout.chunk);
        const Store* store = as_store(end);
        const bool is_on_a_device = store != nullptr && store->voxels() != nullptr;
        add(is_on_a_device, is_on_a_device && store->voxels()->is_texture());
        for (const Target& target : targets_) {
            add(is_on_a_device && store->is_on(target.device),
                is_on_a_device && transfer::has_pointer(target.device.info(), store->voxels()->memory));
        }
    }

    Fingerprint print;

private:
    const std::vector<Target>& targets_;
};

}  // namespace

Fingerprint fingerprint_of(const Work& work, const Agenda& agenda, const std::vector<Target>& targets) {
    Printer printer(targets);
    printer.add(work.nodes.size(), work.kept_bytes);
    for (const auto& node : work.nodes) {
        const VolumeInfo& info = node->info;
        printer.add(info.extent);
        printer.add(info.type, info.times, info.channels, node->components, node->channel.value_or(-1),
                    node->stage && node->stage->writes_textures());
        printer.add(node->inputs);
        printer.add_stage(node->stage.get());
        printer.add_end(node->source);
    }
    for (const std::size_t number : agenda) {
        const Action& action = work.actions[number];
        printer.add(number, action.kind, action.sink_holds_whole,
                    action.host ? action.host->host_memory() : 0, action.loop ? action.loop->first_node : 0,
                    action.loop ? action.loop->end_node : 0);
        printer.add(action.volumes);
        printer.add(action.region.start);
        printer.add(action.region.extent);
        printer.add_stage(action.reduction.get());
        printer.add_end(action.sink);
    }
    return std::move(printer.print);
}

}  // namespace volfilter
