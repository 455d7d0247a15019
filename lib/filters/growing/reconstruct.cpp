#include <fmt/core.h>

#include <cmath>

#include "core/cancelling.hpp"
#include "core/tiling.hpp"
#include "filters/growing/spreading.hpp"
#include "filters/objects/objects.hpp"
#include "frameworks/rows.hpp"
#include "frameworks/wide/codes.hpp"
#include "frameworks/wide/terms.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/growing.hpp"

namespace volfilter {
namespace {

/// Of a GPU's tile. Its keys, with their halo, then take up to 14 KiB of local memory.
constexpr std::int64_t gpu_depth = 8;

/// Spreads its first input under its second until all of a launch has settled, given what lies around that.
/// The launch is cut into tiles, and a tile is visited again whenever a neighbour has changed beside it.
class SpreadStage final : public frameworks::NeighbourhoodStage {
public:
    SpreadStage(const VolumeInfo& info, bool erodes, int connectivity)
        : NeighbourhoodStage(info.extent, {1, 1, 1}, Border::nearest),
          key_bytes_(static_cast<std::int64_t>(size_of(info.type))),
          flip_(erodes ? -1 : 0),
          most_axes_(growing::most_axes(connectivity)) {}

    bool samples() const override { return false; }
    Region needs(std::size_t input, const Region& output) const override {
        return input == 0 ? NeighbourhoodStage::needs(input, output) : output;
    }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        const Tiles tiles = tiles_of(target, extent);
        return tiles.first_worker + workers(target, extent) * tiles.worker_bytes;
    }

    Kernel kernel_of(const Launch& launch, const char* name) const {
        return frameworks::built_in(launch, "growing/reconstruct.cl", name,
                                    fmt::format("-DMOST_AXES={} -DGPU_DEPTH={}", most_axes_, gpu_depth),
                                    {kernel_struct<Tiles>("Tiles")});
    }

    void rehearse(const Launch& launch) const override { kernel_of(launch, "begin"); }
    void run(const Launch& launch) const override {
        const Target& target = launch.target;
        const Extent& extent = launch.region.extent;
        const Tiles tiles = tiles_of(target, extent);
        const auto enqueue = [&](const char* name, const Grid& grid, const auto&... more) {
            kernel_of(launch, name)(grid, launch.inputs[0].memory, launch.inputs[0].shape,
                                    launch.output->memory, launch.output->shape, to_int3(launch.region.start),
                                    to_int3(extent), tiles, launch.scratch, more...);
        };
        enqueue("begin", frameworks::row_grid(target, extent));

        const Extent counts = Tiling{{{}, extent}, tile_of(target, extent)}.counts();
        std::uint32_t round = 0;
        for (std::uint32_t last_mark = 0; last_mark == round; CancelScope::poll()) {
            ++round;
            // Tiles of one colour do not touch, so none is read while it is written.
            for (int colour = 0; colour < 8; ++colour) {
                const Index first{colour & 1, colour >> 1 & 1, colour >> 2};
                const Extent own{(counts.x - first.x + 1) / 2, (counts.y - first.y + 1) / 2,
                                 (counts.z - first.z + 1) / 2};
                if (voxel_count(own) == 0) continue;
                const Grid grid =
                    target.uses_cpu_schedule()
                        ? Grid(workers(target, extent))
                        : Grid(voxel_count(own) * frameworks::group_width, frameworks::group_rows(target));
                enqueue("spread", grid, launch.inputs[1].memory, launch.inputs[1].shape, to_int3(first),
                        to_int3(own), flip_, round, launch.flags);
            }
            launch.scratch.read_bytes(&last_mark, sizeof last_mark, nullptr).get();
        }
    }

private:
    /// The scratch holds the last round in which a tile was marked, each tile's mark, and a CPU's workers'
    /// memory.
    struct Tiles {
        Int3 size;
        Int3 counts;
        std::int64_t first_worker;
        std::int64_t worker_bytes;
    };

    /// A CPU's stays in the second-level cache, and its voxels with their halo can be counted in 16 bits.
    Extent tile_of(const Target& target, const Extent& extent) const {
        if (!target.uses_cpu_schedule())
            return {frameworks::group_width, frameworks::group_rows(target), gpu_depth};
        return intersection({{}, extent}, {{}, {64, 28, 28}}).extent;
    }

    std::int64_t workers(const Target& target, const Extent& extent) const {
        if (!target.uses_cpu_schedule()) return 0;
        const Extent counts = Tiling{{{}, extent}, tile_of(target, extent)}.counts();
        return std::min<std::int64_t>(ceil_div(counts.x, 2) * ceil_div(counts.y, 2) * ceil_div(counts.z, 2),
                                      target.device.info().compute_units);
    }

    Tiles tiles_of(const Target& target, const Extent& extent) const {
        const Tiling tiles{{{}, extent}, tile_of(target, extent)};
        const Extent& tile = tiles.tile;
        const std::int64_t staged =
            round_up(voxel_count(Extent{round_up(tile.x, 16) + 2, tile.y + 2, tile.z + 2}), 64);
        // Values and limits, a place in the queue, and whether the voxel is in it.
        return {to_int3(tiles.tile), to_int3(tiles.counts()), round_up(4 * (2 + tiles.size()), 64),
                staged * (2 * key_bytes_ + 3)};
    }

    std::int64_t key_bytes_;
    std::int32_t flip_;
    int most_axes_;
};

/// The narrowest that holds the values of both or, failing that, those of the result. Spreading starts from
/// the lesser of the two and never passes its greatest value, so it stays within a signed type; eroding is
/// the mirror.
PixelType type_for_both(PixelType a, PixelType b, bool erodes) {
    using enum PixelType;
    if (!is_integer(a) || !is_integer(b)) return float32;
    for (const PixelType type : {uint8, int8, uint16, int16, uint32, int32}) {
        if (lowest_value(type) <= std::min(lowest_value(a), lowest_value(b)) &&
            highest_value(type) >= std::max(highest_value(a), highest_value(b))) {
            return type;
        }
    }
    return erodes ? uint32 : int32;
}

}  // namespace

Node growing::spread(Graph& graph, const Node& input, const Node& seeds, bool erode, int connectivity) {
    using frameworks::Expression;
    const PixelType type = type_for_both(input->info.type, seeds->info.type, erode);
    const Node limits = type == input->info.type ? input : frameworks::voxelwise(graph, input, input, type);

    const Expression limit(limits);
    Expression seed = Expression(seeds).to(type);
    if (!is_integer(seeds->info.type))
        seed = Expression::where(seed.is_nan(), erode ? HUGE_VAL : -HUGE_VAL, seed);
    const Expression first =
        (erode ? Expression::max(seed, limit) : Expression::min(seed, limit))
            .warning_if(erode ? seed < limit : seed > limit,
                        fmt::format("reconstruct: the marker lies {} the volume in places, and is "
                                    "taken to equal it there",
                                    erode ? "below" : "above"));
    const bool is_mask =
        input->info.content == Content::mask && (!erode || seeds->info.content == Content::mask);
    const Node start = frameworks::voxelwise(
        graph, first, input, type, is_mask && is_integer(type) ? Content::mask : Content::intensity);
    return graph.settle(std::make_shared<SpreadStage>(start->info, erode, connectivity), start, {limits});
}

void Reconstruct::declare(Declaration<Reconstruct>& step) {
    step.name = "reconstruct";
    step.family = "Growing";
    step.summary = "Spread a marker as far as the volume lets it";
    step.definition =
        "The marker is dilated by one voxel and cut down to the volume, until nothing changes. That equals "
        "skimage.morphology.reconstruction, whose default is --connectivity 26. Of a mask, it fills the "
        "objects that the marker touches with the marker's value. Where the marker passes the volume it is "
        "cut down first, with a "
        "warning. NaN in the volume stays, and nothing spreads through it; NaN in the marker marks nothing. "
        "Of two integer types it gives one that holds the result exactly, and otherwise float32, or float64 "
        "if one has 64 bits.";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.frames = FrameScope::apart;
    step.example = "as scan subtract 20 as lowered use @scan reconstruct @lowered";
    step.argument("marker", &Reconstruct::marker, "The values that spread").type = "volume";
    step.option("erode", &Reconstruct::erode, "Spread low values instead, and never below the volume");
    step.option("connectivity", &Reconstruct::connectivity, growing::neighbours_help);
}

Node Reconstruct::lower(Graph& graph, const Node& input) const {
    namespace wide = frameworks::wide;
    objects::checked_connectivity(connectivity);
    const Node seeds = marker.exactly_on_grid_of(graph, input);
    if (is_native(input->info.type) && is_native(seeds->info.type))
        return growing::spread(graph, input, seeds, erode, connectivity);
    const auto held = [&, type = wide::common_type(input, seeds)](const Node& node) {
        return wide::unchanged_in(
            graph, type, node,
            "reconstruct: no one type holds the values of both volumes; 'cast' them to one first");
    };
    const wide::Codes codes(graph, {held(input), held(seeds)});
    return codes.decoded(graph, growing::spread(graph, codes[0], codes[1], erode, connectivity));
}

}  // namespace volfilter
