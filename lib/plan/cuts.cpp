#include "plan/cuts.hpp"

#include <algorithm>

#include "core/tiling.hpp"

namespace volfilter {
namespace {

bool has_cells(const NodeData& node) {
    return node.stage && has_grain(*node.stage);
}

bool has_own_cells(const NodeData& node) {
    return node.stage && has_fixed_cells(*node.stage);
}

bool reads_halo(const NodeData& node, std::size_t input) {
    const Extent& extent = node.info.extent;
    const Region middle{{extent.x / 2, extent.y / 2, extent.z / 2}, {1, 1, 1}};
    return node.stage && (has_cells(node) || voxel_count(node.stage->needs(input, middle).extent) > 1);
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

/// Whether a whole block of it needs many blocks of another.
bool is_unwieldy(const Node& node, const Cuts& cuts, const Extent& block) {
    const Pass pass = Pass::over({node}, [&](const Node& other) {
        return other != node && (cuts.contains(other->number) || other->inputs.empty());
    });
    return block_of(pass, block) != intersection(pass.region, {{}, block}).extent;
}

}  // namespace

Cuts cuts_every(const Work& work, int span) {
    Cuts cuts;
    std::vector<int> halos(work.nodes.size());  // in a row, since the last cut
    for (const auto& node : work.nodes) {
        for (std::size_t i = 0; i < node->inputs.size(); ++i) {
            const NodeData& input = *node->inputs[i];
            const int own = reads_halo(*node, i) ? 1 : 0;
            if (halos[input.number] + own > span || (span == 1 && has_cells(input))) {
                cuts.insert(input.number);
                halos[input.number] = 0;
            }
            halos[node->number] = std::max(halos[node->number], halos[input.number] + own);
        }
    }
    return cuts;
}

Cuts cuts_for_blocks(const Work& work, const Extent& usual) {
    struct Behind {
        Extent halo;
        bool has_cells = false;
    };
    Cuts cuts;
    std::vector<Behind> behind(work.nodes.size());  // since the last cut
    for (const auto& node : work.nodes) {
        Behind& own = behind[node->number];
        if (node->is_view) own = behind[node->inputs.front()->number];
        if (!node->stage) continue;
        own.has_cells = has_cells(*node);
        const Region block = middle_block(node->info.extent, usual);
        for (std::size_t i = 0; i < node->inputs.size(); ++i) {
            const Node& input = node->inputs[i];
            const Region needed = node->stage->needs(i, block);
            const bool same_grid = input->info.extent == node->info.extent;
            const Extent halo = same_grid ? needed.extent - block.extent : Extent{};
            Behind& before = behind[input->number];
            bool is_cut = before.has_cells && (needed != block || !same_grid || has_cells(*node));
            // Long cells would have all before them computed, and read, in long and thin parts.
            is_cut =
                is_cut || (has_own_cells(*node) && (input->is_view ? input->inputs.front() : input)->stage);
            for (int axis = 0; axis < 3; ++axis) {
                is_cut = is_cut || (before.halo[axis] > 0 && halo[axis] > 0 &&
                                    before.halo[axis] + halo[axis] > std::max<std::int64_t>(usual[axis], 64));
            }
            if (!input->inputs.empty() && (is_cut || (has_cells(*node) && is_unwieldy(input, cuts, usual)))) {
                cuts.insert(input->number);
                before = {};
            }
            for (int axis = 0; axis < 3; ++axis)
                own.halo[axis] = std::max(own.halo[axis], before.halo[axis] + halo[axis]);
            own.has_cells = own.has_cells || before.has_cells;
        }
        if (!has_own_cells(*node)) continue;
        cuts.insert(node->number);
        own = {};
    }
    return cuts;
}

bool has_fixed_cells(const Stage& stage) {
    return has_grain(stage) && dynamic_cast<const TakesAnyCell*>(&stage) == nullptr;
}

Extent block_of_cells(const Pass& pass, const Extent& cell, const Extent& usual) {
    const Extent& whole = pass.region.extent;
    Extent block;
    for (int axis = 0; axis < 3; ++axis)
        block[axis] = std::min(round_up(usual[axis], cell[axis]), whole[axis]);
    while (2 * voxel_count(largest_need(pass, block)) > 3 * voxel_count(usual)) {
        const auto open = [&](int axis) { return block[axis] > cell[axis] ? block[axis] : 0; };
        const int axis = std::ranges::max(std::array{2, 1, 0}, {}, open);
        Extent half = block;
        half[axis] = round_up(ceil_div(block[axis], 2), cell[axis]);
        // A halo that stays as large would only be read by more blocks.
        if (open(axis) == 0 ||
            8 * voxel_count(largest_need(pass, half)) > 7 * voxel_count(largest_need(pass, block))) {
            break;
        }
        block = half;
    }
    return block;
}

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

}  // namespace volfilter
