#include "plan/placement.hpp"

#include <algorithm>

#include "plan/estimate.hpp"
#include "plan/launches.hpp"

namespace volfilter {
namespace {

class Placer {
public:
    Placer(const Pass& pass, const Survey& survey, const Target& target, HostMemory strategy, bool alone)
        : pass_(pass),
          survey_(survey),
          target_(target),
          device_(target.device.info()),
          strategy_(strategy),
          alone_(alone),
          uses_(pass.nodes.size()) {}

    std::optional<Placement> place() {
        result_.nodes.resize(pass_.nodes.size());
        find_uses();
        for (std::size_t i = 0; i < pass_.nodes.size(); ++i) {
            Placement::Node& placed = result_.nodes[i];
            const Pass::Node& node = pass_.nodes[i];
            if (node.source) {
                place_source(i, placed);
            } else {
                placed.launch = reserve_launch(*node.stage, survey_.nodes[i].extent);
                if (pass_.sink && i == pass_.results.front()) {
                    place_result(i);
                } else {
                    placed.is_texture =
                        uses_[i].as_texture && !uses_[i].as_buffer && can_write_texture(*node.stage);
                    placed.slot = take_slot(i, placed.is_texture);
                }
            }
            if (placed.is_texture ? uses_[i].as_buffer : uses_[i].as_texture) {
                placed.other_form = take_slot(i, !placed.is_texture);
            }
        }
        if (const Reduction* reduction = pass_.reduction.get()) {
            // It may read less than its brick, and is still launched on all of that.
            Extent most = survey_.nodes[pass_.results.front()].extent;
            for (int axis = 0; axis < 3; ++axis) most[axis] = std::max(most[axis], survey_.brick[axis]);
            result_.reduction_launch =
                reserve_launch(*reduction, has_grain(*reduction) ? reduction->grain() : most);
        }
        result_.shared_bytes = result_.scratch_bytes;
        for (const Placement::Slot& slot : result_.slots) {
            require_fits(slot.bytes, slot.is_texture, slot.extent);
            result_.shared_bytes += slot.bytes;
        }
        require_fits(result_.scratch_bytes, false, {});
        return fits_ ? std::optional(std::move(result_)) : std::nullopt;
    }

private:
    struct Use {
        bool as_buffer = false;
        bool as_texture = false;
        std::size_t last = 0;
    };

    bool can_write_texture(const MapStage& stage) const {
        return device_.writes_textures && !target_.uses_cpu_schedule() && stage.writes_textures();
    }

    /// Where paths mix, a stage takes its input as it lies, unless it gains more than a copy costs.
    bool prefers_textures(const Stage& stage, const Pass::Node& input) const {
        if (!target_.mixes_paths || !stage.samples()) return false;
        const bool is_resident = input.store != nullptr && input.store->is_on(target_.device);
        const bool is_texture = is_resident && input.store->voxels()->is_texture();
        // The sampler's filter changes bits. So for its sake it must not matter whether the budget has put a
        // store before the stage.
        const bool costs_nothing =
            !stage.interpolates() && (input.stage ? can_write_texture(*input.stage) : !is_resident);
        const double to_beat = is_texture ? -1 : costs_nothing ? 0 : 1;
        return stage.texture_gain() > to_beat &&
               target_.device.verdict(true).outcome != Verdict::Outcome::failed;
    }

    void find_uses() {
        result_.reads_textures.resize(pass_.nodes.size() + 1);
        const auto use = [&](const Stage& stage, const std::vector<std::size_t>& inputs, std::size_t when) {
            const bool as_textures =
                always_reads_textures(stage, target_) || prefers_textures(stage, pass_.nodes[inputs.front()]);
            result_.reads_textures[when] = as_textures;
            for (const std::size_t input : inputs) {
                (as_textures ? uses_[input].as_texture : uses_[input].as_buffer) = true;
                uses_[input].last = when;
                const PixelType type = pass_.nodes[input].info.type;
                const bool is_filtered =
                    stage.needs_textures() || (stage.interpolates() && input == inputs.front());
                // A stage that would take biased texels for integers is refused only if they are `automatic`.
                if (is_filtered && size_of(type) <= 2)
                    result_.nodes[input].texels =
                        lowest_value(type) < 0 ? Texels::automatic : Texels::normalized;
            }
        };
        for (std::size_t i = 0; i < pass_.nodes.size(); ++i) {
            if (pass_.nodes[i].stage) use(*pass_.nodes[i].stage, pass_.nodes[i].inputs, i);
        }
        if (pass_.reduction) use(*pass_.reduction, pass_.results, pass_.nodes.size());
    }

    /// Whether kernels may take a store's texture for a buffer.
    bool has_pointer(const Store& store) const {
        return transfer::has_pointer(device_, store.voxels()->memory) && slice_fits(store.info().extent);
    }

    std::size_t bytes_of(std::size_t node) const {
        return voxel_count(survey_.nodes[node].rows) * size_of(pass_.nodes[node].info.type);
    }

    /// Kernels find a voxel within its slice by a 32-bit offset.
    static bool slice_fits(const Extent& extent) { return extent.x * extent.y < std::int64_t{1} << 31; }

    void require_fits(std::size_t bytes, bool as_texture, const Extent& extent) {
        result_.largest_bytes = std::max(result_.largest_bytes, bytes);
        fits_ = fits_ && bytes <= device_.max_allocation && slice_fits(extent) &&
                (!as_texture || Region{{}, device_.max_texture}.contains({{}, extent}));
    }

    /// Whether one object may stand on a brick where it lies among the other voxels of `volume`.
    bool can_stand_on(std::size_t node, const Extent& volume) const {
        const Extent& extent = survey_.nodes[node].rows;
        const std::size_t covered =
            ((extent.z - 1) * volume.y + extent.y) * volume.x * size_of(pass_.nodes[node].info.type);
        // A driver that makes a copy would copy the other voxels too.
        const bool suits =
            transfer::works_in_place(device_) || (device_.shares_host_memory && covered == bytes_of(node));
        return suits && covered <= device_.max_allocation && slice_fits({volume.x, extent.y, 1});
    }

    Feed choose_feed(std::size_t node, bool as_texture) const {
        if (strategy_ == HostMemory::alloc) return Feed::mapped;
        if (strategy_ == HostMemory::copy) return Feed::copied;
        const Lending lending = pass_.nodes[node].layout.lending;
        if (strategy_ == HostMemory::automatic && !device_.shares_host_memory) {
            return lending == Lending::pinned ? Feed::direct : Feed::staged;
        }
        // Two devices would lend the same halo at once; two mappings of a file have different addresses.
        // An image with gaps between its slices would claim memory past the last one.
        const Survey::Node& most = survey_.nodes[node];
        const bool offered =
            lending == Lending::mapped ? most.whole_rows : lending != Lending::none && alone_;
        const bool packed = most.whole_slices;
        const bool usable =
            packed ||
            (!as_texture && can_stand_on(node, pass_.nodes[node].rows_of(pass_.nodes[node].info.extent)));
        return offered && usable && !most.wraps ? Feed::in_place : Feed::lent;
    }

    /// A brick that is wanted in the other form is one copy: a box that does not wrap, and whole slices of a
    /// buffer. Any other goes by way of the host.
    bool can_read_in_place(std::size_t node, const Store& store) const {
        const Survey::Node& most = survey_.nodes[node];
        if (store.voxels()->is_texture()) return !uses_[node].as_buffer || !most.wraps;
        return slice_fits(store.info().extent) &&
               (!uses_[node].as_texture || (most.whole_slices && !most.wraps));
    }

    void place_source(std::size_t node, Placement::Node& placed) {
        const Store* store = pass_.nodes[node].store;
        if (store != nullptr && store->is_on(target_.device) && can_read_in_place(node, *store)) {
            placed.feed = Feed::resident;
            placed.is_texture =
                store->voxels()->is_texture() && (uses_[node].as_texture || !has_pointer(*store));
            return;
        }
        placed.is_texture = uses_[node].as_texture;
        placed.feed = choose_feed(node, placed.is_texture);
        const std::size_t bytes = bytes_of(node);
        require_fits(bytes, placed.is_texture, survey_.nodes[node].rows);

        std::size_t host = placed.feed == Feed::direct ? 0 : bytes;
        if (placed.feed == Feed::in_place) {
            constexpr std::size_t page = 4096;  // each slice's rows are rounded out to pages at both ends
            const std::size_t runs = survey_.nodes[node].whole_slices ? 1 : survey_.nodes[node].rows.z;
            host = pass_.nodes[node].layout.lending == Lending::mapped ? bytes + 2 * page * runs : 0;
        }
        const bool is_lent = placed.feed == Feed::in_place || placed.feed == Feed::lent;
        const bool second_copy = !device_.shares_host_memory || placed.feed == Feed::copied ||
                                 (is_lent && !transfer::works_in_place(device_));
        add_to_carrier(host, second_copy ? bytes : 0, placed.feed == Feed::staged);
        if (!second_copy && placed.feed == Feed::mapped) result_.carrier_device_bytes += bytes;
    }

    void place_result(std::size_t node) {
        const std::size_t bytes = bytes_of(node);
        require_fits(bytes, false, survey_.nodes[node].rows);
        const Lending lending = pass_.sink_layout.lending;
        const Store* store = pass_.store;
        const Extent all = pass_.result().rows_of(pass_.sink_region().extent);
        if (store != nullptr && store->is_on(target_.device) &&
            (store->voxels()->is_texture() || slice_fits(all))) {
            result_.drain = Drain::resident;
            if (!store->voxels()->is_texture()) return;
            Placement::Node& placed = result_.nodes[node];
            placed.is_texture = can_write_texture(*pass_.nodes[node].stage);
            if (!placed.is_texture && !has_pointer(*store)) placed.slot = take_slot(node, false);
        } else if (pass_.sink_layout.is_in_memory() && alone_ && can_stand_on(node, all)) {
            result_.drain = Drain::in_place;
            if (!transfer::works_in_place(device_)) add_to_carrier(0, bytes, false);
        } else {
            result_.drain = device_.shares_host_memory   ? Drain::shared
                            : lending == Lending::pinned ? Drain::direct
                                                         : Drain::staged;
            add_to_carrier(result_.drain == Drain::staged ? bytes : 0, bytes, true);
        }
    }

    void add_to_carrier(std::size_t host, std::size_t device, bool pinned) {
        result_.carrier_bytes += host + device;
        result_.carrier_device_bytes += device;
        result_.carrier_pinned_bytes += pinned ? host : 0;
    }

    Extent reserve_launch(const Stage& stage, const Extent& brick) {
        const Extent launch = launch_extent(brick, stage, target_);
        result_.scratch_bytes = std::max(result_.scratch_bytes, stage.scratch(target_, launch));
        return launch;
    }

    /// A slot whose last reader has run before `node` does, or a new one.
    std::size_t take_slot(std::size_t node, bool as_texture) {
        const PixelType type = pass_.nodes[node].info.type;
        const Texels texels = result_.nodes[node].texels;
        std::size_t index = 0;
        for (; index < result_.slots.size(); ++index) {
            const Placement::Slot& slot = result_.slots[index];
            if (busy_until_[index] < node && slot.is_texture == as_texture &&
                (!as_texture || (slot.type == type && slot.texels == texels)))
                break;
        }
        if (index == result_.slots.size()) {
            result_.slots.push_back({as_texture, type, texels});
            busy_until_.push_back(0);
        }
        busy_until_[index] = std::max(uses_[node].last, node);
        Placement::Slot& slot = result_.slots[index];
        for (int axis = 0; axis < 3; ++axis) {
            slot.extent[axis] = std::max(slot.extent[axis], survey_.nodes[node].rows[axis]);
        }
        slot.bytes =
            as_texture ? voxel_count(slot.extent) * size_of(type) : std::max(slot.bytes, bytes_of(node));
        return index;
    }

    const Pass& pass_;
    const Survey& survey_;
    const Target& target_;
    const DeviceInfo& device_;
    HostMemory strategy_;
    bool alone_;
    std::vector<Use> uses_;
    std::vector<std::size_t> busy_until_;
    Placement result_;
    bool fits_ = true;
};

}  // namespace

bool Placement::has_room_for(const Pass& pass, const Survey& survey, const Target& target) const {
    const auto fits = [&](const Stage& stage, const Extent& brick, const Extent& launch) {
        return stage.scratch(target, launch) <= scratch_bytes &&
               4 * voxel_count(launch_extent(brick, stage, target)) >= voxel_count(launch);
    };
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        const MapStage* stage = pass.nodes[i].stage.get();
        if (stage != nullptr && !fits(*stage, survey.nodes[i].extent, nodes[i].launch)) return false;
    }
    return !pass.reduction || fits(*pass.reduction, reduction_launch, reduction_launch);
}

bool Placement::reads_any_region(const Pass& pass, std::size_t node, const Target& target) const {
    const Node& placed = nodes[node];
    if (placed.other_form) return false;
    if (placed.feed == Feed::resident) return true;
    const Pass::Node& source = pass.nodes[node];
    const DeviceInfo& device = target.device.info();
    const Extent rows = source.rows_of(source.info.extent);
    return placed.feed == Feed::in_place && !placed.is_texture && source.layout.is_in_memory() &&
           transfer::works_in_place(device) && rows.x * rows.y < std::int64_t{1} << 31 &&
           voxel_count(rows) * size_of(source.info.type) <= device.max_allocation;
}

std::optional<Placement> Placement::find(const Pass& pass, const Survey& survey, const Target& target,
                                         HostMemory strategy, bool alone) {
    return Placer(pass, survey, target, strategy, alone).place();
}

}  // namespace volfilter
