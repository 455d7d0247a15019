#include "volfilter/extend/stencil.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/tiling.hpp"

namespace volfilter::frameworks {
namespace {

class StencilStage final : public NeighbourhoodStage {
public:
    StencilStage(Stencil stencil, const Extent& volume, untyped::StencilParameters parameters)
        : NeighbourhoodStage(volume, stencil.reach, stencil.border),
          stencil_(std::move(stencil)),
          parameters_(std::move(parameters)) {
        stencil_.source.structs.insert(
            stencil_.source.structs.end(),
            {{"Parameters", parameters_.bytes}, kernel_struct<Tile>("Tile"), kernel_struct<Tap>("Tap")});
    }

    double cost(const Target& /*target*/) const override { return stencil_.cost; }
    std::vector<AnyValue> values() const override { return stencil_.values; }
    int components(std::size_t /*input*/) const override { return stencil_.input_components; }
    int output_components() const override { return stencil_.output_components; }
    bool writes_textures() const override { return stencil_.output_components != 3; }
    bool raises_flags() const override { return stencil_.checks_reach; }
    void on_flags(std::uint32_t /*flags*/, Messages& /*messages*/) const override {
        throw ArgumentError(
            fmt::format("the stencil {} reads beyond its reach of {} voxels, or its {} component(s)",
                        stencil_.source.file_name, to_string(reach()), stencil_.input_components));
    }
    std::size_t table_bytes() const override { return stencil_.tap_count * sizeof(Tap); }
    std::vector<std::byte> table() const override {
        const std::vector<Tap> taps = stencil_.taps ? stencil_.taps() : std::vector<Tap>{};
        if (taps.size() != stencil_.tap_count)
            throw ArgumentError(
                fmt::format("a stencil has {} taps, and a tap_count of {}", taps.size(), stencil_.tap_count));
        return to_table(taps);
    }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        return shares_for(target, extent).scratch_floats * sizeof(float);
    }
    std::optional<Extent> least_task(const Target& target) const override {
        if (!target.uses_cpu_schedule() || !is_costly()) return std::nullopt;
        return Extent{16, stencil_.cpu_batch.rows, stencil_.cpu_batch.depth};
    }

    void rehearse(const Launch& launch) const override {
        kernel_of(launch, shares_for(launch.target, launch.region.extent));
    }
    void run(const Launch& launch) const override {
        const Shares shares = shares_for(launch.target, launch.region.extent);
        std::vector<std::max_align_t> parameters(parameters_.bytes / sizeof(std::max_align_t) + 1);
        parameters_.write(launch, parameters.data());
        const detail::Bytes as_bytes{parameters.data(), parameters_.bytes};
        const Brick& in = launch.inputs.front();
        if (in.shape.volume_extent != to_int3(volume()) ||
            launch.output->shape.volume_extent != to_int3(volume()))
            throw ArgumentError(
                fmt::format("the stencil was made for volumes of {} voxels", to_string(volume())));
        const auto with = [&](const auto& staging) {
            kernel_of(launch, shares)(shares.grid, in.memory, in.shape, launch.output->memory,
                                      launch.output->shape, to_int3(launch.region.start),
                                      to_int3(launch.region.extent), to_int3(reach()), border(),
                                      static_cast<float>(stencil_.fill), as_bytes, launch.table, launch.flags,
                                      shares.tile, staging);
        };
        if (shares.local_floats > 0) return with(local_memory<float>(shares.local_floats));
        with(launch.scratch);
    }

private:
    struct Tile {
        std::int32_t width, height, depth;
        std::int32_t row_pitch, slice_pitch, component_pitch;
        std::int64_t worker_pitch;
    };

    /// Tiles are staged in local memory or in scratch, so one of those sizes is 0.
    struct Shares {
        Grid grid;
        Tile tile;
        std::size_t local_floats;
        std::size_t scratch_floats;
    };

    /// So much so that a tile would outlast a launch, and staging a halo for each batch is nothing beside it.
    bool is_costly() const { return stencil_.cost > 2e5; }

    Tile tile_of(const Extent& extent) const {
        const Extent staged = extent + reach() + reach();
        const Int3 sides = to_int3(extent);
        const Int3 pitches = to_int3({staged.x, staged.x * staged.y, voxel_count(staged)});
        return {sides[0],
                sides[1],
                sides[2],
                pitches[0],
                pitches[1],
                pitches[2],
                voxel_count(staged) * stencil_.input_components};
    }

    /// A group's batches are stacked along y and z, in the way that has the least halo for the voxels it
    /// serves.
    Extent gpu_tile(const Target& target) const {
        const auto [rows, depth] = stencil_.gpu_batch;
        const auto staged_in_all = [&](const Extent& tile) {
            return static_cast<double>(tile_of(tile).worker_pitch) *
                   static_cast<double>(Tiling{{{}, volume()}, tile}.size());
        };
        const std::int64_t batches = group_rows(target);
        Extent best{group_width, batches * rows, depth};
        for (std::int64_t layers = 2; layers <= batches; layers *= 2) {
            const Extent tile{group_width, batches / layers * rows, layers * depth};
            if (staged_in_all(tile) < staged_in_all(best)) best = tile;
        }
        return best;
    }

    Shares shares_for(const Target& target, const Extent& voxels) const {
        if (target.uses_cpu_schedule()) {
            // With a small halo this stays in the second-level cache. Rows end on a whole vector, of any
            // width.
            const Extent batch{16, stencil_.cpu_batch.rows, stencil_.cpu_batch.depth};
            const Tile tile = tile_of(
                is_costly() ? batch
                            : Extent{std::min<std::int64_t>(round_up(voxels.x, batch.x),
                                                            stencil_.input_components == 1 ? 256 : 128),
                                     std::min<std::int64_t>(round_up(voxels.y, batch.y), 16),
                                     std::min<std::int64_t>(round_up(voxels.z, batch.z), 8)});
            const std::int64_t workers =
                is_costly() ? target.device.info().compute_units : cpu_workers(target, voxels);
            return {workers, tile, 0, static_cast<std::size_t>(workers * tile.worker_pitch)};
        }
        const Extent extent = gpu_tile(target);
        const std::int64_t tiles = Tiling{{{}, voxels}, extent}.size();
        Tile tile = tile_of(extent);
        const auto floats = static_cast<std::size_t>(tile.worker_pitch);
        if (floats * sizeof(float) <= usable_local_memory(target)) {
            tile.worker_pitch = 0;
            return {{tiles * group_width, group_rows(target)}, tile, floats, 0};
        }
        const std::int64_t workers = std::min<std::int64_t>(tiles, 4 * target.device.info().compute_units);
        return {{workers * group_width, group_rows(target)}, tile, 0, floats * workers};
    }

    Kernel kernel_of(const Launch& launch, const Shares& shares) const {
        const bool on_cpu = launch.target.uses_cpu_schedule();
        const Stencil::Batch& batch = on_cpu ? stencil_.cpu_batch : stencil_.gpu_batch;
        KernelSource source = stencil_.source;
        source.options += fmt::format(" -DBATCH_ROWS={} -DBATCH_DEPTH={}{}", batch.rows, batch.depth,
                                      on_cpu || shares.local_floats > 0 ? "" : " -DTILE_IN_SCRATCH");
        if (stencil_.checks_reach) source.options += " -DCHECKS_REACH";
        if (stencil_.options) source.options += " " + stencil_.options(launch);
        return kernel_for(launch, std::move(source), "stencil");
    }

    Stencil stencil_;
    untyped::StencilParameters parameters_;
};

}  // namespace

std::shared_ptr<const MapStage> untyped::stencil_stage(Stencil stencil, const Extent& volume,
                                                       StencilParameters parameters) {
    const auto divides_8 = [](const Stencil::Batch& batch) {
        return std::min(batch.rows, batch.depth) > 0 && 8 % batch.rows == 0 && 8 % batch.depth == 0;
    };
    const Extent& reach = stencil.reach;
    if (!divides_8(stencil.cpu_batch) || !divides_8(stencil.gpu_batch) ||
        std::min({reach.x, reach.y, reach.z}) < 0 ||
        std::min(stencil.input_components, stencil.output_components) < 1) {
        throw ArgumentError(
            "a stencil has a reach of 0 or more, at least one component, and batches whose sides divide 8");
    }
    return std::make_shared<StencilStage>(std::move(stencil), volume, std::move(parameters));
}

}  // namespace volfilter::frameworks
