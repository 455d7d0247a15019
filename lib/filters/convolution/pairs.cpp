#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/tiling.hpp"
#include "filters/convolution/blocks.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::convolution::in_pairs {
namespace {

/// As in pairs.cl.
struct FftBox {
    Int3 sides;
    std::int32_t root_count;
    std::int64_t slice_pitch;  ///< a cache line more than a slice, so that a column spreads over the cache
    std::int64_t first_root;

    explicit FftBox(const OverlapSave& blocks)
        : sides(to_int3(blocks.block)),
          root_count(std::lcm(sides[0], std::lcm(sides[1], sides[2]))),
          slice_pitch(blocks.block.x * blocks.block.y + 16),
          first_root(
              round_up(blocks.footprint.weights->info.frames() * voxel_count(blocks.footprint.size()), 2)) {}
};

struct Pieces {
    std::array<Int3, 2> start{};
    std::array<Int3, 2> extent{};

    void set(std::int64_t part, const Region& region) {
        start.at(part) = to_int3(region.start);
        extent.at(part) = to_int3(region.extent);
    }
};

}  // namespace

std::size_t scratch(const OverlapSave& blocks) {
    return 4 * FftBox(blocks).slice_pitch * blocks.block.z * sizeof(float);
}

std::size_t table_floats(const OverlapSave& blocks) {
    const FftBox block(blocks);
    return block.first_root + 2 * block.root_count;
}

void extend_table(const OverlapSave& blocks, std::vector<float>& table) {
    const FftBox block(blocks);
    table.resize(block.first_root);
    for (int i = 0; i < block.root_count; ++i) {
        const double angle = -2 * std::numbers::pi * i / block.root_count;
        table.insert(table.end(), {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
    }
}

void run(const OverlapSave& blocks, const Launch& launch) {
    const FftBox block(blocks);
    const Footprint& footprint = blocks.footprint;
    const auto kernel = [&](const char* name) {
        const int longest = std::ranges::max(block.sides) <= 256 ? 256 : 2048;
        return frameworks::built_in(launch, "convolution/pairs.cl", name,
                                    fmt::format("-DLONGEST_SIDE={}", longest),
                                    {kernel_struct<FftBox>("FftBox"), kernel_struct<Pieces>("Pieces")});
    };
    const Kernel begin_slices = kernel("begin_slices");
    const Kernel along_z = kernel("along_z");
    const Kernel end_slices = kernel("end_slices");
    const Brick& in = launch.inputs.front();
    const auto transform = [&](const Pieces& boxes, std::int64_t first_weight, float scale) {
        begin_slices(blocks.block.z, in.memory, in.shape, boxes, footprint.border, blocks.fill, first_weight,
                     launch.table, block, launch.scratch);
        along_z(blocks.block.y, scale, launch.table, block, launch.scratch);
    };

    Pieces weights;
    weights.set(0, {{}, footprint.size()});
    transform(weights, footprint.weights->frame_for(launch) * voxel_count(footprint.size()),
              1 / static_cast<float>(voxel_count(blocks.block)));

    const Tiling all{launch.region, blocks.piece};
    for (std::int64_t first = 0; first < all.size(); first += 2) {
        Pieces pieces;
        Pieces boxes;
        for (std::int64_t i = first; i < std::min(first + 2, all.size()); ++i) {
            pieces.set(i - first, all[i]);
            boxes.set(i - first, all[i].grown(footprint.reach));
        }
        transform(boxes, -1, 0);
        end_slices(std::max(pieces.extent[0][2], pieces.extent[1][2]), launch.output->memory,
                   launch.output->shape, pieces, launch.table, block, launch.scratch, launch.flags);
    }
}

}  // namespace volfilter::convolution::in_pairs
