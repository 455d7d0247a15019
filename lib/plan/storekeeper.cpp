#include "plan/storekeeper.hpp"

#include <algorithm>

namespace volfilter {
namespace {

/// The volumes whose stores are made for a pass. A loop swaps its two, so they are made together.
std::vector<std::size_t> volumes_stored_by(const Pass& pass, const Action& action) {
    if (!pass.stores) return {};
    if (!action.loop || !action.loop->state) return {*pass.stores};
    const std::size_t state = action.loop->state->number;
    const std::size_t result = action.loop->result->number;
    if (*pass.stores == result) return {};
    return *pass.stores == state ? std::vector{state, result} : std::vector{*pass.stores};
}

/// For each stored volume, the place of the pass after which it is given up. A run keeps the passes of a
/// loop, and so their stores, until the loop ends.
std::map<std::size_t, std::size_t> last_uses(const Work& work, const std::vector<SplitAction>& split) {
    std::map<std::size_t, std::size_t> last;
    std::vector<std::size_t> in_loop;
    std::size_t place = 0;
    int depth = 0;
    for (const auto& [number, passes] : split) {
        for (const Pass& pass : passes) {
            for (const Pass::Node& node : pass.nodes) {
                if (node.is_stored) last[node.number] = place;
                if (node.is_stored && depth > 0) in_loop.push_back(node.number);
            }
            ++place;
        }
        const Action::Kind kind = work.actions[number].kind;
        depth += kind == Action::Kind::begin_loop ? 1 : kind == Action::Kind::end_loop ? -1 : 0;
        for (; depth == 0 && !in_loop.empty(); in_loop.pop_back()) last[in_loop.back()] = place - 1;
    }
    return last;
}

}  // namespace

VolumeInfo stored_info(const NodeData& node) {
    const VolumeInfo& info = node.info;
    return {in_rows(info.whole(), node.components).extent, info.type, {}, info.times, info.channels};
}

std::vector<std::shared_ptr<Store>> Storekeeper::make_on(const Target& target, const VolumeInfo& info,
                                                         std::size_t count) {
    const DeviceInfo& device = target.device.info();
    if (target.path != Path::buffer || device.shares_host_memory || info.frames() > 1 ||
        info.extent.x * info.extent.y >= std::int64_t{1} << 31 ||
        taken_ + count * info.bytes() > std::min({allowance_, device.memory / 8, device.max_allocation})) {
        return {};
    }
    std::vector<std::shared_ptr<Store>> made;
    try {
        while (made.size() < count) {
            const RawBuffer buffer = transfer::working_buffer(target.device, info.bytes());
            made.push_back(Store::on_device(info, transfer::Voxels::packed(buffer, info.type, info.extent)));
        }
    } catch (const DeviceError& error) {
        if (!transfer::is_out_of_memory(error)) throw;
        return {};
    }
    taken_ += count * info.bytes();
    return made;
}

std::vector<std::shared_ptr<Store>> Storekeeper::make(const VolumeInfo& info, std::size_t count) {
    const bool fits = taken_ + count * info.bytes() <= allowance_;
    if (fits) taken_ += count * info.bytes();
    std::vector<std::shared_ptr<Store>> made(count);
    for (auto& store : made) store = fits ? Store::in_memory(info) : Store::in_file(info, scratch_);
    return made;
}

void Storekeeper::release(const Store& store) {
    if (!store.is_file()) taken_ -= store.info().bytes();
}

Housing house(const Work& work, std::vector<SplitAction>& split, Storekeeper keeper,
              const Target* only_target) {
    Housing housing;
    const auto assign = [&](const std::vector<std::size_t>& volumes, const auto& stores) {
        for (std::size_t i = 0; i < stores.size(); ++i) housing.stores[volumes[i]] = stores[i];
    };
    for (const auto& [number, passes] : split) {
        const Action& action = work.actions[number];
        for (const Pass& pass : passes) {
            const std::vector<std::size_t> volumes = volumes_stored_by(pass, action);
            if (only_target == nullptr || volumes.empty() || (pass.is_copy() && !action.loop)) continue;
            assign(volumes,
                   keeper.make_on(*only_target, stored_info(*work.nodes[volumes[0]]), volumes.size()));
        }
    }

    std::multimap<std::size_t, std::size_t> given_up;
    for (const auto& [volume, place] : last_uses(work, split)) given_up.emplace(place, volume);
    for (auto& [number, passes] : split) {
        for (Pass& pass : passes) {
            const std::vector<std::size_t> volumes = volumes_stored_by(pass, work.actions[number]);
            if (!volumes.empty() && !housing.stores.contains(volumes[0]))
                assign(volumes, keeper.make(stored_info(*work.nodes[volumes[0]]), volumes.size()));
            if (pass.stores) pass.write_to(housing.stores.at(*pass.stores));
            for (Pass::Node& node : pass.nodes) {
                if (node.is_stored) node.read_from(housing.stores.at(node.number));
            }
            const auto [first, end] = given_up.equal_range(housing.meanwhile.size());
            housing.meanwhile.push_back(keeper);
            for (auto one = first; one != end; ++one) keeper.release(*housing.stores.at(one->second));
        }
    }
    return housing;
}

}  // namespace volfilter
