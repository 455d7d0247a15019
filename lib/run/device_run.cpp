#include "run/device_run.hpp"

#include <map>

#include "graph/cyclic.hpp"
#include "plan/estimate.hpp"
#include "run/rehearsal.hpp"
#include "run/right_of_way.hpp"

namespace volfilter {

using transfer::Voxels;

/// One brick's way through the stages.
class DeviceRun::BrickRun {
public:
    BrickRun(DeviceRun& device_run, std::int64_t frame, const std::vector<Region>& regions,
             std::vector<std::optional<Placed>>& placed, const Pulse& pulse)
        : device_run_(device_run),
          pass_(device_run.pass_),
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

    void run(const Region& brick, const Merge& merge, std::vector<std::uint32_t>* flags) {
        for (std::size_t i = 0; i < pass_.nodes.size(); ++i) {
            if (pass_.nodes[i].stage) map(i);
            if (const auto slot = device_run_.placement.nodes[i].other_form) convert(i, *slot);
        }
        const std::size_t result = pass_.results.front();
        if (pass_.reduction) {
            for_each_launch(*pass_.reduction, pass_.nodes.size(), pass_.results, brick,
                            device_run_.placement.reduction_launch, nullptr, [&](Launch launch) {
                                launch.merge = &merge;
                                merge(pass_.reduction->run(launch));
                            });
        } else if (device_run_.placement.drain == Drain::resident &&
                   device_run_.placement.nodes[result].slot) {
            transfer::copy(placed_[result]->voxels, {}, *pass_.store->voxels(), pass_.in_sink(brick).start,
                           pass_.in_sink(brick).extent);
        }
        const bool reads_flags = flags != nullptr && device_run_.has_flags();
        if (reads_flags) *flags = device_run_.take_flags();
        settle(reads_flags ? when_all() : transfer::fence(device_run_.target.device));
        settle(std::nullopt);
    }

private:
    double seconds_of(const Stage& stage, const Region& region) const {
        return static_cast<double>(voxel_count(region.extent)) * seconds_per_voxel(stage, device_run_.target);
    }

    Placed in_slot(std::size_t node, std::size_t slot) const {
        const Memory& memory = device_run_.slots_[slot];
        const Extent rows = pass_.nodes[node].rows_of(regions_[node].extent);
        return {{memory, pass_.nodes[node].info.type, rows.x, rows.x * rows.y}, regions_[node]};
    }

    Brick brick_of(std::size_t node, bool as_texture) const {
        const Placed& placed =
            placed_[node]->voxels.is_texture() == as_texture ? *placed_[node] : *other_forms_[node];
        const Voxels& voxels = placed.voxels;
        const int components = pass_.nodes[node].components;
        return {voxels.memory,
                voxels.type,
                {voxels.row_pitch * components, voxels.slice_pitch, to_int3(placed.region.start),
                 to_int3(placed.region.extent), to_int3(pass_.nodes[node].info.extent),
                 voxels.type == PixelType::float32},
                components};
    }

    void convert(std::size_t node, std::size_t slot) {
        const Placed& from = *placed_[node];
        const Placed& to = other_forms_[node].emplace(in_slot(node, slot));
        const Region rows =
            pass_.nodes[node].rows_of(Region{to.region.start - from.region.start, to.region.extent});
        transfer::copy(from.voxels, rows.start, to.voxels, {}, rows.extent);
    }

    void map(std::size_t index) {
        const Pass::Node& node = pass_.nodes[index];
        const Placement::Node& placement = device_run_.placement.nodes[index];
        if (placement.slot) placed_[index] = in_slot(index, *placement.slot);
        const Brick output = brick_of(index, placed_[index]->voxels.is_texture());
        for (const cyclic::Piece& piece : cyclic::pieces(regions_[index], node.info.extent)) {
            for_each_launch(*node.stage, index, node.inputs, piece.region, placement.launch, &output,
                            [&](const Launch& launch) { run_stage(*node.stage, launch); });
        }
    }

    static bool ran_at_once(const MapStage& stage, Launch launch) {
        launch.compiling = Launch::Compiling::gives_up;
        try {
            stage.run(launch);
        } catch (const NotCompiled&) {
            return false;
        }
        return true;
    }

    void run_stage(const MapStage& stage, const Launch& launch) {
        const MapStage* general = stage.stand_in(launch.target);
        if (general != nullptr && (ran_at_once(stage, launch) || stood_in(*general, launch))) return;
        stage.run(launch);
    }

    /// False if waiting for the compiler is the better choice, or the only one.
    bool stood_in(const MapStage& general, const Launch& launch) {
        constexpr double seconds_to_compile = 0.5;
        const double seconds = seconds_of(general, launch.region);
        const std::size_t bytes = general.scratch(launch.target, launch.region.extent);
        const bool needs_more = bytes > launch.scratch.bytes();
        if (!uses_stand_ins(launch.target.device) || seconds > seconds_to_compile ||
            (needs_more && bytes > std::min(device_run_.spare_, launch.target.device.info().max_allocation)))
            return false;
        try {
            const RawBuffer scratch =
                needs_more ? transfer::working_buffer(launch.target.device, bytes) : launch.scratch;
            const bool ran =
                ran_at_once(general, {launch.target, launch.region, launch.time, launch.channel,
                                      launch.inputs, launch.output, scratch, launch.table, launch.flags});
            // The next launch may then find its own program, and this scratch may go.
            if (ran) transfer::fence(launch.target.device).get();
            return ran;
        } catch (const DeviceError& error) {
            if (!needs_more || !transfer::is_out_of_memory(error)) throw;
            return false;
        }
    }

    void for_each_launch(const Stage& stage, std::size_t index, const std::vector<std::size_t>& input_nodes,
                         const Region& region, const Extent& largest, const Brick* output,
                         const std::function<void(const Launch&)>& enqueue) {
        std::vector<Brick> inputs;
        inputs.reserve(input_nodes.size());
        for (const std::size_t node : input_nodes)
            inputs.push_back(brick_of(node, device_run_.placement.reads_textures[index]));
        const Tables& tables = device_run_.tables_[device_run_.tables_of_[index]];
        const std::int64_t times = pass_.result_info().times;
        const Pass::Node& own = index < pass_.nodes.size() ? pass_.nodes[index] : pass_.result();
        const std::int64_t time = frame_ % times % own.info.times;
        const std::int64_t channel =
            (output != nullptr ? own.channel : std::nullopt).value_or(frame_ / times % own.info.channels);
        const auto launch = [&](const Region& part) {
            enqueue({device_run_.target, part, time, channel, inputs, output, device_run_.scratch_,
                     tables.table, tables.flags});
            unfenced_seconds_ += seconds_of(stage, part);
        };
        const auto launch_and_wait = [&](const Region& part) {
            launch(part);
            settle(transfer::fence(device_run_.target.device));
            settle(std::nullopt);
        };
        const Tiling launches{region, largest};
        for (std::int64_t i = 0; i < launches.size(); ++i) {
            if (RightOfWay::must_be_given()) {
                device_run_.slivers_[index].cover(launches[i], stage, device_run_.target, launch_and_wait);
                continue;
            }
            launch(launches[i]);
            // The queue is kept short, or a cancel would have to wait for all of it.
            const bool is_long = unfenced_seconds_ > 0.1;  // beside which a pause of the device is nothing
            if (unfenced_seconds_ > 0.02) settle(transfer::fence(device_run_.target.device));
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

    DeviceRun& device_run_;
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

DeviceRun::DeviceRun(const Pass& pass, const Target& target, const Placement& placement, std::size_t spare)
    : target(target),
      placement(placement),
      pass_(pass),
      spare_(spare),
      scratch_(transfer::working_buffer(target.device, placement.scratch_bytes)),
      small_buffers_(target.device) {
    const detail::CommandLog::Scope logging(log_);
    const Device& device = target.device;
    for (const Placement::Slot& slot : placement.slots) {
        slots_.push_back(slot.is_texture
                             ? Memory(transfer::working_texture(device, slot.type, slot.extent, slot.texels))
                             : transfer::working_buffer(device, slot.bytes));
    }
    reload();
}

const Stage* DeviceRun::stage_of(std::size_t node) const {
    if (node < pass_.nodes.size()) return pass_.nodes[node].stage.get();
    return pass_.reduction.get();
}

bool DeviceRun::has_flags() const {
    for (std::size_t node = 0; node < tables_of_.size(); ++node) {
        if (stage_of(node) != nullptr && stage_of(node)->raises_flags()) return true;
    }
    return false;
}

void DeviceRun::reload() {
    const detail::CommandLog::Scope logging(log_);
    small_buffers_.rewind();
    slivers_.resize(pass_.nodes.size() + 1);
    tables_of_.resize(pass_.nodes.size() + 1);
    std::map<const Stage*, std::size_t> places;
    for (std::size_t node = 0; node < tables_of_.size(); ++node) {
        const Stage* stage = stage_of(node);
        if (stage == nullptr) continue;
        const auto [place, is_new] = places.try_emplace(stage, places.size());
        tables_of_[node] = place->second;
        if (is_new) load(place->second, *stage);
    }
}

void DeviceRun::load(std::size_t place, const Stage& stage) {
    constexpr std::size_t most_kept = 16 << 10;
    std::vector<std::byte> contents = stage.table();
    if (place == tables_.size()) {
        tables_.push_back({small_buffers_.buffer_of(contents),
                           small_buffers_.buffer_of(std::vector<std::byte>(sizeof(std::uint32_t))),
                           {}});
    } else if (contents.size() > tables_[place].table.bytes()) {
        tables_[place].table = small_buffers_.buffer_of(contents);
    } else if (contents != tables_[place].contents) {
        small_buffers_.rewrite(tables_[place].table, contents);
    }
    tables_[place].contents = contents.size() <= most_kept ? std::move(contents) : std::vector<std::byte>{};
}

void DeviceRun::run(std::int64_t frame, const Region& brick, const std::vector<Region>& regions,
                    std::vector<std::optional<Placed>> placed, const Pulse& pulse, const Merge& merge,
                    std::vector<std::uint32_t>* flags) {
    const detail::CommandLog::Scope logging(log_);
    try {
        for (; !raised_.empty(); raised_.pop_back()) raised_.back().zero();
        BrickRun(*this, frame, regions, placed, pulse).run(brick, merge, flags);
    } catch (...) {
        transfer::drain(target.device);
        throw;
    }
}

std::vector<std::uint32_t> DeviceRun::take_flags() {
    const detail::CommandLog::Scope logging(log_);
    std::vector<std::size_t> nodes;  // the first of each stage that has flags
    std::vector<const RawBuffer*> buffers;
    for (std::size_t node = 0, seen = 0; node < tables_of_.size(); ++node) {
        if (stage_of(node) == nullptr || tables_of_[node] < seen) continue;
        ++seen;
        if (!stage_of(node)->raises_flags()) continue;
        nodes.push_back(node);
        buffers.push_back(&tables_[tables_of_[node]].flags);
    }
    const std::vector<std::uint32_t> words = small_buffers_.first_words(buffers);
    std::vector<std::uint32_t> flags(tables_of_.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        flags[nodes[i]] = words[i];
        if (words[i] != 0) raised_.push_back(*buffers[i]);
    }
    return flags;
}

}  // namespace volfilter
