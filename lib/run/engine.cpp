#include "run/engine.hpp"

#include <map>

#include "graph/cyclic.hpp"
#include "plan/estimate.hpp"
#include "stores/store.hpp"

namespace volfilter {

using transfer::Voxels;

/// One brick's way through the stages.
class Engine::Trip {
public:
    Trip(Engine& engine, std::int64_t frame, const std::vector<Region>& regions,
         std::vector<std::optional<Placed>>& placed, const Pulse& pulse)
        : engine_(engine),
          pass_(engine.pass_),
          frame_(frame),
          regions_(regions),
          placed_(placed),
          other_forms_(placed.size()),
          pulse_(pulse) {
        for (std::size_t i = 0; i < pass_.nodes.size(); ++i) {
            if (pass_.nodes[i].stage) total_seconds_ += seconds_of(*pass_.nodes[i].stage, regions[i]);
        }
        if (pass_.reduction) total_seconds_ += seconds_of(*pass_.reduction, regions[pass_.results.front()]);
    }

    void run(const Region& brick, const Merge& merge) {
        for (std::size_t i = 0; i < pass_.nodes.size(); ++i) {
            if (pass_.nodes[i].stage) map(i);
            if (const auto slot = engine_.placement.nodes[i].other_form) convert(i, *slot);
        }
        const std::size_t result = pass_.results.front();
        if (pass_.reduction) {
            for_each_launch(*pass_.reduction, pass_.nodes.size(), pass_.results, brick,
                            engine_.placement.reduction_launch, nullptr, [&](Launch launch) {
                                launch.merge = &merge;
                                merge(pass_.reduction->run(launch));
                            });
        } else if (engine_.placement.drain == Drain::resident && engine_.placement.nodes[result].slot) {
            transfer::copy(placed_[result]->voxels, {}, dynamic_cast<DeviceStore&>(*pass_.sink).voxels(),
                           pass_.in_sink(brick).start, brick.extent);
        }
        settle(transfer::fence(engine_.target.device));
        settle(std::nullopt);
    }

private:
    double seconds_of(const Stage& stage, const Region& region) const {
        return static_cast<double>(voxel_count(region.extent)) * seconds_per_voxel(stage, engine_.target);
    }

    Placed in_slot(std::size_t node, std::size_t slot) const {
        const Memory& memory = engine_.slots_[slot];
        const Region& region = regions_[node];
        return {{memory, pass_.nodes[node].info->type, region.extent.x, region.extent.x * region.extent.y},
                region};
    }

    Brick brick_of(std::size_t node, bool as_texture) const {
        const Placed& placed =
            placed_[node]->voxels.is_texture() == as_texture ? *placed_[node] : *other_forms_[node];
        const Voxels& voxels = placed.voxels;
        return {voxels.memory,
                voxels.type,
                {voxels.row_pitch, voxels.slice_pitch, to_int3(placed.region.start),
                 to_int3(placed.region.extent), to_int3(pass_.nodes[node].info->extent)}};
    }

    void convert(std::size_t node, std::size_t slot) {
        const Placed& from = *placed_[node];
        const Placed& to = other_forms_[node].emplace(in_slot(node, slot));
        transfer::copy(from.voxels, to.region.start - from.region.start, to.voxels, {}, to.region.extent);
    }

    void map(std::size_t index) {
        const Pass::Node& node = pass_.nodes[index];
        const Placement::Node& placement = engine_.placement.nodes[index];
        if (placement.slot) placed_[index] = in_slot(index, *placement.slot);
        const Brick output = brick_of(index, placed_[index]->voxels.is_texture());
        for (const cyclic::Piece& piece : cyclic::pieces(regions_[index], node.info->extent)) {
            for_each_launch(*node.stage, index, node.inputs, piece.region, placement.launch, &output,
                            [&](const Launch& launch) { node.stage->run(launch); });
        }
    }

    void for_each_launch(const Stage& stage, std::size_t index, const std::vector<std::size_t>& input_nodes,
                         const Region& region, const Extent& largest, const Brick* output,
                         const std::function<void(const Launch&)>& enqueue) {
        std::vector<Brick> inputs;
        inputs.reserve(input_nodes.size());
        for (const std::size_t node : input_nodes)
            inputs.push_back(brick_of(node, reads_textures(stage, engine_.target)));
        const Tables& tables = *engine_.tables_[index];
        const std::int64_t times = pass_.result_info().times;
        const VolumeInfo& own = index < pass_.nodes.size() ? *pass_.nodes[index].info : pass_.result_info();
        const Tiling launches{region, largest};
        for (std::int64_t i = 0; i < launches.size(); ++i) {
            enqueue({engine_.target, launches[i], frame_ % times % own.times, frame_ / times % own.channels,
                     inputs, output, engine_.scratch_, tables.table, tables.flags});
            // The queue is kept short, or a cancel would have to wait for all of it.
            unfenced_seconds_ += seconds_of(stage, launches[i]);
            const bool is_long = unfenced_seconds_ > 0.1;  // beside which a pause of the device is nothing
            if (unfenced_seconds_ > 0.02) settle(transfer::fence(engine_.target.device));
            if (is_long) settle(std::nullopt);
        }
    }

    /// Waits for the work before the last fence, while the device goes on with the work before `next`.
    void settle(std::optional<Future<void>> next) {
        if (fence_) {
            fence_->get();
            pulse_(fenced_seconds_ / total_seconds_);
        }
        fence_ = std::move(next);
        fenced_seconds_ = std::exchange(unfenced_seconds_, 0);
    }

    Engine& engine_;
    const Pass& pass_;
    std::int64_t frame_;
    const std::vector<Region>& regions_;
    std::vector<std::optional<Placed>>& placed_;
    std::vector<std::optional<Placed>> other_forms_;
    const Pulse& pulse_;
    double total_seconds_ = 0;
    double unfenced_seconds_ = 0;
    double fenced_seconds_ = 0;
    std::optional<Future<void>> fence_;
};

Engine::Engine(const Pass& pass, const Target& target, const Placement& placement)
    : target(target),
      placement(placement),
      pass_(pass),
      scratch_(transfer::working_buffer(target.device, placement.scratch_bytes)),
      small_buffers_(target.device) {
    const detail::CommandLog::Scope logging(log_);
    const Device& device = target.device;
    for (const Placement::Slot& slot : placement.slots) {
        slots_.push_back(slot.is_texture
                             ? Memory(transfer::working_texture(device, slot.type, slot.extent, slot.texels))
                             : transfer::working_buffer(device, slot.bytes));
    }
    std::map<const Stage*, std::size_t> first_use;  // the iterations of a filter share a stage
    const auto add_tables = [&](const Stage* stage) {
        if (stage == nullptr) return static_cast<void>(tables_.emplace_back());
        if (const auto [first, is_new] = first_use.try_emplace(stage, tables_.size()); !is_new)
            return tables_.push_back(tables_[first->second]);
        tables_.emplace_back(Tables{small_buffers_.buffer_of(stage->table()),
                                    small_buffers_.buffer_of(std::vector<std::byte>(sizeof(std::uint32_t)))});
    };
    for (const Pass::Node& node : pass.nodes) add_tables(node.stage.get());
    add_tables(pass.reduction.get());
}

void Engine::run(std::int64_t frame, const Region& brick, const std::vector<Region>& regions,
                 std::vector<std::optional<Placed>> placed, const Pulse& pulse, const Merge& merge) {
    const detail::CommandLog::Scope logging(log_);
    try {
        Trip(*this, frame, regions, placed, pulse).run(brick, merge);
    } catch (...) {
        transfer::drain(target.device);
        throw;
    }
}

std::vector<std::uint32_t> Engine::flags() const {
    std::vector<const RawBuffer*> buffers;
    buffers.reserve(tables_.size());
    for (const auto& tables : tables_) buffers.push_back(tables ? &tables->flags : nullptr);
    return small_buffers_.first_words(buffers);
}

}  // namespace volfilter
