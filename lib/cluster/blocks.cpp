#include "cluster/blocks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "graph/cyclic.hpp"
#include "graph/real_values.hpp"
#include "plan/cuts.hpp"
#include "plan/schedule.hpp"
#include "run/pipeline_run.hpp"

namespace volfilter {
namespace {

/// Every process must lower alike, so this does not depend on any of them.
constexpr Room room_for_blocks{std::size_t{1} << 30, std::size_t{64} << 20, std::size_t{1} << 30};
/// What one cell of objects may hold.
constexpr std::int64_t most_block_voxels = 1 << 28;

[[noreturn]] void refuse_step(const std::string& step, const char* why) {
    throw ArgumentError(fmt::format(
        "{} cannot be distributed, because it {}; run that step with volfilter on one machine", step, why));
}

void require_random_access(const Source& source) {
    if (source.layout().access != Access::sequential) return;
    throw ArgumentError(
        fmt::format("{} can only be read from start to end; convert it first: volfilter FILE -o NAME.zarr",
                    source.files().empty() ? "the input" : source.files().front()));
}

/// Throws unless the blocks of a cluster can do it.
void require_blockwise(const Action& action, const Sink* last) {
    if (action.loop) refuse_step(action.step, "goes on until a whole volume has settled");
    if (action.kind == Action::Kind::write && action.sink.get() != last)
        refuse_step(action.step, "writes a file of its own");
    if (action.host && dynamic_cast<const FoldsLines*>(action.host.get()) == nullptr)
        refuse_step(action.step, "needs its whole volume at once");
}

}  // namespace

BlockPlan::BlockPlan(const Pipeline& pipeline, const std::shared_ptr<Source>& input,
                     std::vector<std::shared_ptr<HeldSource>> held, const Extent& block, bool keeps_result,
                     bool examines, Messages& messages, const std::string& scratch)
    : block_(block), work_(messages, scratch, evaluate_by_reading), volumes_(std::move(held)) {
    if (std::min({block.x, block.y, block.z}) < 1 || std::max({block.x, block.y, block.z}) > 1 << 20 ||
        voxel_count(block) > most_block_voxels) {
        throw ArgumentError(fmt::format(
            "a block holds 1 to 2^28 voxels, and at most 2^20 along an axis, unlike {}", to_string(block)));
    }
    require_random_access(*input);
    work_.may_examine_inputs = examines;
    const bool converts = pipeline.steps().empty();
    const Node result =
        converts ? work_.input_as_it_is(real_values(input)) : work_.lower(pipeline.steps(), input);
    Graph graph(work_);
    const auto last = std::make_shared<VolumeSink>();
    if (keeps_result) graph.write(result, last);
    Room room = room_for_blocks;
    room.cell = block;
    offer_room(work_.takers_of_room({}), room);
    agenda_ = work_.agenda();
    if (agenda_.empty())
        throw ArgumentError(
            "no step measures or writes, so this would produce nothing; name an output with -o");
    for (const std::size_t action : agenda_) require_blockwise(work_.actions[action], last.get());

    for (std::size_t i = 0; i < volumes_.size(); ++i) {
        if (converts) places_[result->number] = i;
        for (const auto* nodes : {&work_.sources, &work_.narrowed_sources}) {
            if (const auto node = nodes->find(volumes_[i]); node != nodes->end())
                places_[node->second->number] = i;
        }
    }
    for (auto& [action, passes] :
         split_into_passes(work_, agenda_, cuts_for_blocks(work_, block), Sharing::recompute)) {
        for (Pass& pass : passes) {
            const std::optional<std::size_t> own = pass.stores ? std::nullopt : std::optional(action);
            add(std::move(pass), own);
        }
    }
}

void BlockPlan::add(Pass pass, std::optional<std::size_t> number) {
    const Action action =
        number ? work_.actions[*number] : Action{Action::Kind::write, "", {work_.nodes[pass.stores.value()]}};
    const Agenda before = work_.agenda_before(action);
    bool has_cells = pass.reduction && has_grain(*pass.reduction);
    for (Pass::Node& node : pass.nodes) {
        if (const auto place = places_.find(node.number); place != places_.end() && !node.stage) {
            if (place->second >= given_) node.read_from(volumes_[place->second]);
            node.is_stored = true;  // only parts of it are at hand, so it must not be spilled
        }
        if (node.source) require_random_access(*node.source);
        if (!node.has_grain) continue;
        if (dynamic_cast<const TakesAnyCell*>(node.stage.get()) == nullptr)
            refuse_step(node.step, "needs whole lines along every axis");
        has_cells = true;
    }
    BlockPass added{.pass = std::move(pass), .action = number, .info = action.volumes.front()->info};
    added.block =
        has_cells ? intersection(added.pass.region, {{}, block_}).extent : block_of(added.pass, block_);
    for (std::size_t earlier = 0; earlier < passes_.size(); ++earlier) {
        const BlockPass& other = passes_[earlier];
        if (other.kind == BlockPass::Kind::reduce && !other.has_shares &&
            std::ranges::binary_search(before, other.action))
            added.after.push_back(earlier);
    }

    if (action.reduction) {
        added.kind = BlockPass::Kind::reduce;
        added.has_shares = dynamic_cast<const HasShares*>(action.reduction.get()) != nullptr;
    } else if (action.host) {
        added.kind = BlockPass::Kind::fold;
        added.host = action.host;
        added.axis = dynamic_cast<const FoldsLines&>(*action.host).line_axis();
        const auto given = std::ranges::find(work_.nodes, action.gives.cell(),
                                             [](const auto& node) { return node->after.cell(); });
        places_[(*given)->number] = added.gives = add_volume(**given);
    } else {
        added.gives = add_volume(*action.volumes.front());
        if (added.pass.stores) places_[*added.pass.stores] = added.gives;
    }
    added.info.extent = added.pass.result().rows_of(added.info.extent);
    added.block = added.pass.result().rows_of(added.block);
    passes_.push_back(std::move(added));
}

Region BlockPass::voxels_in(Region rows) const {
    rows.start.y /= pass.result().components;
    rows.extent.y /= pass.result().components;
    return rows;
}

std::size_t BlockPlan::add_volume(const NodeData& node) {
    VolumeInfo rows = node.info;
    rows.extent = stored_info(node).extent;
    volumes_.push_back(std::make_shared<HeldSource>(std::move(rows)));
    return volumes_.size() - 1;
}

void BlockPlan::conclude(const BlockPass& pass) const {
    work_.actions[pass.action.value()].conclude();
    for (const std::size_t number : agenda_) {
        const Action& action = work_.actions[number];
        if (action.kind == Action::Kind::derive && !action.gives.is_known() &&
            std::ranges::all_of(action.values, &AnyValue::is_known)) {
            action.conclude();
        }
    }
}

BlockPlan::Needs BlockPlan::needs(const BlockPass& pass, const Block& block) const {
    std::vector<Region> regions;
    pass.pass.regions_for(pass.voxels_in(block.region), regions);
    Needs found;
    for (std::size_t i = 0; i < regions.size(); ++i) {
        const Pass::Node& node = pass.pass.nodes[i];
        const std::int64_t time = block.time % node.info.times;
        const std::int64_t channel = node.channel.value_or(block.channel % node.info.channels);
        if (const auto number = places_.find(node.number); number != places_.end() && node.source) {
            for (const cyclic::Piece& piece : cyclic::pieces(regions[i], node.info.extent))
                found.voxels.push_back({number->second, {time, channel, node.rows_of(piece.region)}});
        }
        if (!node.has_grain) continue;
        for (const AnyValue& value : node.stage->values()) {
            const auto other = std::ranges::find_if(passes_, [&](const BlockPass& one) {
                return one.has_shares && work_.actions[*one.action].gives.cell() == value.cell();
            });
            const Tiling cells{regions[i], node.stage->grain()};
            for (std::int64_t cell = 0; other != passes_.end() && cell < cells.size(); ++cell)
                found.shares.push_back(
                    {static_cast<std::size_t>(other - passes_.begin()), {time, channel, cells[cell]}});
        }
    }
    return found;
}

}  // namespace volfilter
