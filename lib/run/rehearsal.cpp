#include "run/rehearsal.hpp"

#include "device/context.hpp"
#include "device/transfer.hpp"
#include "device/trial.hpp"
#include "platform/system.hpp"
#include "run/monitor.hpp"
#include "stores/held_source.hpp"

namespace volfilter {
namespace {

/// Launches like the first of a pass on one device, on bricks that hold nothing.
class Rehearsal {
public:
    Rehearsal(const PlannedPass& planned, const Target& target, const Placement& placement,
              Launch::Compiling compiling)
        : pass_(planned.pass),
          plan_(planned.plan),
          target_(target),
          placement_(placement),
          compiling_(compiling),
          nothing_(RawBuffer::allocate(target.device, 0)) {}

    void run() const {
        for (std::size_t node = 0; node < pass_.nodes.size(); ++node) {
            const MapStage* stage = pass_.nodes[node].stage.get();
            if (stage == nullptr) continue;
            const Placement::Node& placed = placement_.nodes[node];
            const Brick output = brick_of(node, placed.is_texture);
            const std::vector<Brick> inputs = inputs_of(node, pass_.nodes[node].inputs);
            Launch launch = launch_of(placed.launch, inputs, &output);
            attempt(*stage, launch);
            launch.compiling = Launch::Compiling::at_leisure;
            const MapStage* general = stage->stand_in(target_);
            if (general != nullptr && uses_stand_ins(target_.device)) attempt(*general, launch);
        }
        if (const Reduction* reduction = pass_.reduction.get())
            attempt(*reduction, launch_of(placement_.reduction_launch,
                                          inputs_of(pass_.nodes.size(), pass_.results), nullptr));
    }

private:
    static void attempt(const Stage& stage, const Launch& launch) {
        try {
            stage.rehearse(launch);
        } catch (const ArgumentError&) {  // NOLINT(bugprone-empty-catch): its program depends on a value
        }
    }

    Launch launch_of(const Extent& extent, const std::vector<Brick>& inputs, const Brick* output) const {
        return {target_,  {{}, extent}, 0,        0,       inputs,    output,
                nothing_, nothing_,     nothing_, nullptr, compiling_};
    }

    /// A texture's format goes into the program, so there has to be one.
    Memory texture_for(std::size_t node) const {
        const Store* store = pass_.nodes[node].stage ? nullptr : pass_.nodes[node].store;
        if (pass_.nodes[node].stage && node == pass_.results.front()) store = pass_.store;
        if (store != nullptr && store->voxels() != nullptr && store->voxels()->is_texture())
            return store->voxels()->memory;
        return transfer::working_texture(target_.device, pass_.nodes[node].info.type, {2, 2, 2},
                                         placement_.nodes[node].texels);
    }

    Brick brick_of(std::size_t node, bool as_texture) const {
        const Pass::Node& own = pass_.nodes[node];
        const Extent& extent = plan_.survey.nodes[node].extent;
        const Extent rows = as_texture ? Extent{} : own.rows_of(extent);
        return {as_texture ? texture_for(node) : Memory(nothing_),
                own.info.type,
                {rows.x * own.components, rows.x * rows.y, {}, to_int3(extent), to_int3(own.info.extent)},
                own.components};
    }

    std::vector<Brick> inputs_of(std::size_t reader, const std::vector<std::size_t>& nodes) const {
        std::vector<Brick> inputs;
        inputs.reserve(nodes.size());
        for (const std::size_t node : nodes)
            inputs.push_back(brick_of(node, placement_.reads_textures[reader]));
        return inputs;
    }

    const Pass& pass_;
    const Plan& plan_;
    const Target& target_;
    const Placement& placement_;
    const Launch::Compiling compiling_;
    const RawBuffer nothing_;
};

/// Passes that agree in this most likely have the same programs.
std::size_t hash_of(const Pass& pass, const Target& target, const Placement& placement) {
    auto hash = static_cast<std::size_t>(target.path);
    const auto add = [&]<class T>(const T& part) { hash = hash * 1'000'003 ^ std::hash<T>{}(part); };
    for (const Pass::Node& node : pass.nodes) {
        add(node.step);
        add(node.info.type);
        if (node.stage) add(node.stage->cost(target));
    }
    for (const Placement::Node& node : placement.nodes) add(node.is_texture);
    if (const Reduction* reduction = pass.reduction.get()) add(typeid(*reduction).name());
    return hash;
}

bool rehearse_if_new(const Schedule& schedule, const std::vector<Target>& targets,
                     Launch::Compiling compiling) {
    bool is_new = false;
    for (std::size_t i = 0; i < targets.size(); ++i) {
        std::vector<const PlannedPass*> passes;
        auto hash = static_cast<std::size_t>(compiling);
        for (const Schedule::Task& task : schedule.tasks) {
            for (const PlannedPass& planned : task.passes) {
                if (i >= planned.plan.placements.size()) continue;
                passes.push_back(&planned);
                hash = hash * 31 + hash_of(planned.pass, targets[i], planned.plan.placements[i]);
            }
        }
        if (!detail::context_of(targets[i].device).programs.is_new(hash)) continue;
        is_new = true;
        for (const PlannedPass* planned : passes) {
            try {
                Rehearsal(*planned, targets[i], planned->plan.placements[i], compiling).run();
            } catch (const DeviceError& error) {
                if (!transfer::is_out_of_memory(error)) throw;  // which the pass itself may get round
            }
        }
    }
    return is_new;
}

void rehearse_at_size(const Step& step, const std::string& size, const VolumeInfo& input,
                      const Resources& resources) {
    const StepInfo& info = step.info();
    const std::shared_ptr<void> filter = step.copy();
    info.set(filter.get(), info.parameters.front(), size, {});
    Silence silence;
    Work work(silence, "", [](Work& /*work*/, const AnyValue& /*goal*/) {
        throw ArgumentError("a rehearsal has no voxels");
    });
    work.lower_into({Step(info, filter)}, std::make_shared<HeldSource>(input), std::make_shared<VolumeSink>(),
                    std::nullopt);
    rehearse_if_new(schedule_for(work, {}, resources), resources.targets, Launch::Compiling::at_leisure);
}

}  // namespace

bool uses_stand_ins(const Device& device) {
    return !detail::is_on_trial(device) && system::environment("VOLFILTER_STAND_INS") != "off";
}

bool rehearse(const Schedule& schedule, const std::vector<Target>& targets) {
    return rehearse_if_new(schedule, targets, Launch::Compiling::ahead);
}

void rehearse_other_methods(const Work& work, const Resources& resources) {
    if (!uses_stand_ins(resources.targets.front().device)) return;
    for (const auto& [step, input] : work.steps_with_methods) {
        for (const std::string& size : step.info().method_sizes) {
            try {
                rehearse_at_size(step, size, input->info, resources);
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a run at that size would be refused too
            }
        }
    }
}

}  // namespace volfilter
