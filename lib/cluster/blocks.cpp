#include "cluster/blocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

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

void require_random_access(const Source& source) {
    if (source.layout().access != Access::sequential) return;
    throw ArgumentError(
        fmt::format("{} can only be read from start to end; convert it first: volfilter FILE -o NAME.zarr",
                    source.files().empty() ? "the input" : source.files().front()));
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
    std::vector<WholeStep> wholes = lower(pipeline, input, keeps_result);
    Room room = room_for_blocks;
    room.cell = block;
    offer_room(work_.takers_of_room({}), room);
    agenda_ = work_.agenda();
    bool has_product = keeps_result || std::ranges::any_of(wholes, &WholeStep::has_table);
    for (const std::size_t number : agenda_) {
        const Action& action = work_.actions[number];
        if (action.sink == to_tasks_) continue;
        if (action.kind == Action::Kind::write) refuse_to_distribute(action.step, "writes a file of its own");
        has_product = has_product || action.is_product;
    }
    if (!has_product)
        throw ArgumentError(
            "no step measures or writes, so this would produce nothing; name an output with -o");

    for (std::size_t i = 0; i < volumes_.size(); ++i) {
        if (pipeline.steps().empty()) places_[0] = i;
        for (const auto* nodes : {&work_.sources, &work_.narrowed_sources}) {
            if (const auto node = nodes->find(volumes_[i]); node != nodes->end())
                places_[node->second->number] = i;
        }
    }
    auto next = wholes.begin();
    for (auto& [action, passes] :
         split_into_passes(work_, agenda_, cuts_for_blocks(work_, block), Sharing::recompute)) {
        for (Pass& pass : passes) {
            const std::optional<std::size_t> own = pass.stores ? std::nullopt : std::optional(action);
            add(std::move(pass), own);
        }
        while (next != wholes.end() &&
               std::ranges::max(next->inputs, {}, &WholeStep::Input::action).action <= action)
            add(std::move(*next++));
    }
}

/// Gives the steps that cannot be cut in space.
std::vector<WholeStep> BlockPlan::lower(const Pipeline& pipeline, const std::shared_ptr<Source>& input,
                                        bool keeps_result) {
    Graph graph(work_);
    Node node = pipeline.steps().empty() ? work_.input_as_it_is(real_values(input)) : work_.lower({}, input);
    std::vector<WholeStep> wholes;
    for (const Step& step : pipeline.steps()) {
        if (auto whole = WholeStep::lower(work_, step, node, to_tasks_, wholes))
            wholes.push_back(std::move(*whole));
    }
    if (keeps_result) graph.write(node, to_tasks_);
    return wholes;
}

void BlockPlan::add(WholeStep step) {
    const VolumeInfo& info = step.inputs.front().node->info;
    BlockPass added{.kind = BlockPass::Kind::whole, .info = info, .block = info.extent, .is_kept = true};
    std::set<std::size_t> after;
    for (WholeStep::Input& input : step.inputs) {
        const BlockPass& giver = *std::ranges::find(passes_, std::optional(input.action), &BlockPass::action);
        input.held = volumes_[giver.gives.value()];
        after.insert(giver.after.begin(), giver.after.end());
    }
    added.after.assign(after.begin(), after.end());
    if (step.result) added.gives = places_[step.result->number] = add_volume(*step.result);
    added.whole = std::make_shared<const WholeStep>(std::move(step));
    passes_.push_back(std::move(added));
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
        has_cells = has_cells || node.has_grain;
    }
    BlockPass added{.pass = std::move(pass), .action = number, .info = action.volumes.front()->info};
    const Stage* last = action.reduction ? static_cast<const Stage*>(action.reduction.get())
                                         : added.pass.result().stage.get();
    added.is_kept = last != nullptr && has_fixed_cells(*last);
    added.block = added.is_kept ? block_of_cells(added.pass, last->grain(), block_)
                  : has_cells   ? intersection(added.pass.region, {{}, block_}).extent
                                : block_of(added.pass, block_);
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
        added.is_kept = true;
        added.host = action.host;
        added.axis = dynamic_cast<const FoldsLines&>(*action.host).line_axis();
        const auto given = std::ranges::find(work_.nodes, action.gives.cell(),
                                             [](const auto& node) { return node->after.cell(); });
        added.gives = places_[(*given)->number] = add_volume(**given);
    } else {
        added.gives = add_volume(*action.volumes.front());
        if (added.pass.stores) places_[*added.pass.stores] = *added.gives;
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
    if (pass.whole) return pass.whole->finish_table();
    work_.actions[pass.action.value()].conclude();
    for (const std::size_t number : agenda_) {
        const Action& action = work_.actions[number];
        if (action.kind == Action::Kind::derive && !action.gives.is_known() &&
            std::ranges::all_of(action.values, &AnyValue::is_known)) {
            action.conclude();
        }
    }
}

BlockPlan::Needs BlockPlan::needs_of_group(const WholeStep& step, const Block& first) const {
    Needs found;
    for (std::size_t volume = 0; volume < volumes_.size(); ++volume) {
        if (std::ranges::count(step.inputs, volumes_[volume], &WholeStep::Input::held) == 0) continue;
        const VolumeInfo& info = volumes_[volume]->info();
        for (const std::int64_t frame : step.frames_of(info, first.time, first.channel))
            found.voxels.push_back({volume, {frame % info.times, frame / info.times, info.whole()}});
    }
    return found;
}

BlockPlan::Needs BlockPlan::needs(const BlockPass& pass, const Block& block) const {
    if (pass.whole) return needs_of_group(*pass.whole, block);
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
