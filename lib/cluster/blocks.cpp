#include "cluster/blocks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "graph/cyclic.hpp"
#include "graph/real_values.hpp"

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

Region middle_block(const Extent& volume, const Extent& block) {
    const Tiling blocks{{{}, volume}, block};
    const Extent counts = blocks.counts();
    return blocks[((counts.z - 1) / 2 * counts.y + (counts.y - 1) / 2) * counts.x + (counts.x - 1) / 2];
}

/// The largest region that a block in the middle needs.
Extent largest_need(const Pass& pass, const Extent& block) {
    std::vector<Region> regions;
    pass.regions_for(middle_block(pass.region.extent, block), regions);
    return std::ranges::max(regions, {}, [](const Region& one) { return voxel_count(one.extent); }).extent;
}

/// Blocks of a result that is much smaller than what it is made from are halved, while that helps.
Extent block_of(const Pass& pass, const Extent& usual) {
    Extent block = intersection(pass.region, {{}, usual}).extent;
    for (Extent need = largest_need(pass, block); voxel_count(need) > 4 * voxel_count(usual);) {
        const auto excess = [&](int axis) {
            return block[axis] == 1 ? 0 : static_cast<double>(need[axis]) / static_cast<double>(usual[axis]);
        };
        const int axis = std::ranges::max(std::array{2, 1, 0}, {}, excess);
        Extent half = block;
        half[axis] = ceil_div(block[axis], 2);
        const Extent less = largest_need(pass, half);
        if (4 * voxel_count(less) > 3 * voxel_count(need)) break;
        block = half;
        need = less;
    }
    return block;
}

}  // namespace

BlockPlan::BlockPlan(const Pipeline& pipeline, const std::shared_ptr<Source>& input,
                     std::vector<std::shared_ptr<HeldSource>> held, const Extent& block, bool keeps_result,
                     Messages& messages, const std::string& scratch)
    : block_(block), graph_(messages, scratch), volumes_(std::move(held)) {
    if (std::min({block.x, block.y, block.z}) < 1 || std::max({block.x, block.y, block.z}) > 1 << 20 ||
        voxel_count(block) > most_block_voxels) {
        throw ArgumentError(fmt::format(
            "a block holds 1 to 2^28 voxels, and at most 2^20 along an axis, unlike {}", to_string(block)));
    }
    require_random_access(*input);
    const bool converts = pipeline.steps().empty();
    Node node = converts ? graph_.input_as_it_is(real_values(input)) : graph_.input(input);
    graph_.set_name("input", node);

    // By reduction or sink: the step that added it, and its place if it is a measurement.
    std::map<const void*, std::pair<std::string, std::optional<std::size_t>>> owners;
    const auto key_of = [](const Graph::Action& action) {
        return action.sink ? static_cast<const void*>(action.sink.get()) : action.reduction.get();
    };
    for (std::size_t i = 0; i < pipeline.steps().size(); ++i) {
        const StepInfo& step = pipeline.steps()[i].info();
        node = pipeline.steps()[i].lower(graph_, node);
        for (const Graph::Action& action : graph_.actions())
            owners.try_emplace(key_of(action), step.name, step.measures ? std::optional(i) : std::nullopt);
    }
    const auto last = std::make_shared<VolumeSink>();
    if (keeps_result) graph_.write(node, last);
    Room room = room_for_blocks;
    room.cell = block;
    for (const Graph::RoomHandler& handler : graph_.room_handlers()) handler(room);
    graph_.drop_unused_work();
    if (graph_.actions().empty())
        throw ArgumentError(
            "no step measures or writes, so this would produce nothing; name an output with -o");

    for (std::size_t i = 0; i < volumes_.size(); ++i)
        numbers_[(converts ? node : graph_.input(volumes_[i]))->source.get()] = i;
    find_cuts();
    for (const Graph::Action& action : graph_.actions()) {
        if (action.sink == last) {
            add_map(node);
        } else {
            const auto& [step, measurement] = owners.at(key_of(action));
            add_action(action, step, measurement);
        }
    }
}

/// A volume is kept between two passes where a block would else compute its neighbours' cells, or a halo
/// that is wider than itself.
void BlockPlan::find_cuts() {
    struct Behind {
        Extent halo;
        bool has_cells = false;
    };
    std::map<Node, Behind> behind;  // since the last cut
    for (const Node& node : graph_.nodes()) {
        Behind& own = behind[node];
        if (!node->stage) continue;
        own.has_cells = has_grain(*node->stage);
        const Region block = middle_block(node->info.extent, block_);
        for (std::size_t i = 0; i < node->inputs.size(); ++i) {
            const Node& input = node->inputs[i];
            const Region needed = node->stage->needs(i, block);
            const bool same_grid = input->info.extent == node->info.extent;
            const Extent halo = same_grid ? needed.extent - block.extent : Extent{};
            Behind& before = behind[input];
            bool cuts = before.has_cells && (needed != block || !same_grid || has_grain(*node->stage));
            for (int axis = 0; axis < 3; ++axis) {
                cuts = cuts || (before.halo[axis] > 0 && halo[axis] > 0 &&
                                before.halo[axis] + halo[axis] > std::max<std::int64_t>(block_[axis], 64));
            }
            if (input->stage && (cuts || (has_grain(*node->stage) && is_unwieldy(input)))) {
                cuts_.insert(input);
                before = {};
            }
            for (int axis = 0; axis < 3; ++axis)
                own.halo[axis] = std::max(own.halo[axis], before.halo[axis] + halo[axis]);
            own.has_cells = own.has_cells || before.has_cells;
        }
    }
}

/// Whether a whole block of it needs many blocks of another.
bool BlockPlan::is_unwieldy(const Node& node) const {
    const Pass pass = Pass::over({node}, [&](const Node& other) {
        return cuts_.contains(other) && other != node ? std::make_shared<HeldSource>(other->info)
                                                      : other->source;
    });
    return block_of(pass, block_) != intersection(pass.region, {{}, block_}).extent;
}

void BlockPlan::add_action(const Graph::Action& action, const std::string& step,
                           std::optional<std::size_t> measurement) {
    const auto collector = std::dynamic_pointer_cast<Collector>(action.sink);
    if (action.sink && !collector) refuse_step(step, "writes a file of its own");
    if (collector && !collector->line_axis()) refuse_step(step, "needs its whole volume at once");

    BlockPass added = pass_over(action.inputs, action.reduction);
    if (collector) {
        added.kind = BlockPass::Kind::fold;
        added.axis = *collector->line_axis();
        added.pass.sink = collector;
        added.gives = add_volume(*std::ranges::find(graph_.nodes(), collector->result(),
                                                    [](const Node& node) { return node->source.get(); }));
    } else {
        added.kind = BlockPass::Kind::reduce;
        added.has_shares = action.reduction->has_shares();
        for (const auto& [earlier, serves] : reductions_) {
            if (serves && serves == measurement) added.after.push_back(earlier);
        }
        if (!added.has_shares) reductions_.emplace_back(passes_.size(), measurement);
    }
    passes_.push_back(std::move(added));
}

BlockPass BlockPlan::pass_over(const std::vector<Node>& results, std::shared_ptr<Reduction> reduction) {
    BlockPass added;
    added.pass = Pass::over(results, [this](const Node& node) { return source_for(node); });
    added.pass.reduction = std::move(reduction);
    const Extent cell = intersection(added.pass.region, {{}, block_}).extent;
    bool has_cells = added.pass.reduction && has_grain(*added.pass.reduction);
    for (const Pass::Node& node : added.pass.nodes) {
        if (node.source) require_random_access(*node.source);
        if (!node.stage || !has_grain(*node.stage)) continue;
        if (!node.stage->takes_any_cell()) refuse_step(node.step, "needs whole lines along every axis");
        has_cells = true;
    }
    added.block = has_cells ? cell : block_of(added.pass, block_);
    for (const auto& [earlier, serves] : reductions_) {
        if (!serves) added.after.push_back(earlier);
    }
    return added;
}

/// Null for a node that the pass is to compute.
std::shared_ptr<Source> BlockPlan::source_for(const Node& node) {
    if (cuts_.erase(node) > 0) add_map(node);
    const auto found = stored_.find(node);
    return found == stored_.end() ? node->source : volumes_[found->second];
}

std::size_t BlockPlan::add_volume(const Node& node) {
    const std::size_t number = volumes_.size();
    numbers_[volumes_.emplace_back(std::make_shared<HeldSource>(node->info)).get()] = number;
    return stored_[node] = number;
}

void BlockPlan::add_map(const Node& node) {
    BlockPass added = pass_over({node}, nullptr);
    added.gives = add_volume(node);
    passes_.push_back(std::move(added));
}

BlockPlan::Needs BlockPlan::needs(const BlockPass& pass, const Block& block) const {
    std::vector<Region> regions;
    pass.pass.regions_for(block.region, regions);
    Needs found;
    for (std::size_t i = 0; i < regions.size(); ++i) {
        const Pass::Node& node = pass.pass.nodes[i];
        const std::int64_t time = block.time % node.info->times;
        const std::int64_t channel = block.channel % node.info->channels;
        if (const auto number = numbers_.find(node.source.get()); number != numbers_.end()) {
            for (const cyclic::Piece& piece : cyclic::pieces(regions[i], node.info->extent))
                found.voxels.push_back({number->second, {time, channel, piece.region}});
        }
        if (!node.stage || !has_grain(*node.stage)) continue;
        for (const Reduction* reduction : node.stage->relies_on()) {
            const auto other = std::ranges::find(
                passes_, reduction, [](const BlockPass& one) { return one.pass.reduction.get(); });
            const Tiling cells{regions[i], node.stage->grain()};
            for (std::int64_t cell = 0; reduction != nullptr && cell < cells.size(); ++cell)
                found.shares.push_back(
                    {static_cast<std::size_t>(other - passes_.begin()), {time, channel, cells[cell]}});
        }
    }
    return found;
}

}  // namespace volfilter
