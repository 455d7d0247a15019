#include "frameworks/tile.hpp"

#include <algorithm>

#include "core/tiling.hpp"
#include "frameworks/mask_flags.hpp"
#include "frameworks/workers.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::frameworks {
namespace {

class TileStage final : public NeighbourhoodStage {
public:
    TileStage(const VolumeInfo& input, const Extent& reach, Border border, double fill, TileKernel kernel)
        : NeighbourhoodStage(input.extent, reach, border),
          fill_(fill),
          kernel_(std::move(kernel)),
          type_(input.type),
          staged_size_(kernel_.in_floats ? 4 : static_cast<std::int64_t>(size_of(type_))) {}

    /// A GPU's work-group takes long to stage a tile, and to wait between its sweeps.
    double cost(const Target& target) const override {
        return kernel_.cost + (target.uses_cpu_schedule() ? 0 : 200);
    }
    bool writes_textures() const override { return true; }
    bool raises_flags() const override { return !kernel_.mask_warning.empty() || kernel_.on_flags; }
    std::vector<std::byte> table() const override { return kernel_.table; }

    std::size_t scratch(const Target& target, const Extent& extent) const override {
        return workers(target, extent, space_for(target, extent)).scratch();
    }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const Space space = space_for(launch.target, launch.region.extent);
        if (space.is_local) {
            enqueue(launch, space, " -DTILE_IN_LOCAL_MEMORY", 0,
                    local_memory<std::byte>(space.total * staged_size_));
        } else {
            enqueue(launch, space, "", space.total, launch.scratch);
        }
    }

    void on_flags(std::uint32_t flags, Messages& messages) const override {
        if (kernel_.on_flags) kernel_.on_flags(flags, messages);
        if (flags == wrote_only_zeros_and_ones && !kernel_.mask_warning.empty() && messages.covers_all())
            messages.warn(kernel_.mask_warning);
    }

private:
    /// A worker's memory, in staged values.
    struct Space {
        Extent tile;
        std::int64_t buffer = 0;
        std::int64_t total = 0;
        bool is_local = false;
    };

    Space space_of(const Target& target, const Extent& tile, bool is_local) const {
        const std::int64_t overrun = target.uses_cpu_schedule() ? 4 * 64 : 2 * group_width;  // SWEEP * LANES
        const Extent staged = tile + reach() + reach();
        const std::int64_t buffer = round_up(voxel_count(staged) + overrun + 2 * reach().x, 64);
        const std::int64_t slice = staged.x * tile.y + 2 * overrun;
        const std::int64_t total =
            kernel_.buffers * buffer + kernel_.slices * slice + kernel_.rows * staged.x;
        return {tile, buffer, round_up(total, 64), is_local};
    }

    /// Lengthens the axis that loses most to its halo, for as long as the tile `fits`.
    template <class Fits>
    Extent grown(Extent tile, std::int64_t row_overhead, Fits fits) const {
        const Extent halo = reach() + reach() + Extent{row_overhead, 0, 0};
        for (Vec3<bool> full; !(full.x && full.y && full.z);) {
            int axis = !full.x ? 0 : !full.y ? 1 : 2;
            for (int other = axis + 1; other < 3; ++other) {
                if (!full[other] && halo[other] * tile[axis] > halo[axis] * tile[other]) axis = other;
            }
            Extent larger = tile;
            larger[axis] += axis == 0 ? round_up(tile.x / 4, group_width) : ceil_div(tile[axis], 4);
            full[axis] = tile[axis] >= volume()[axis] || !fits(larger);
            if (!full[axis]) tile = larger;
        }
        return tile;
    }

    /// The tile does not depend on the launch, but for being cut to it. So less extent never takes more
    /// space.
    Space space_for(const Target& target, const Extent& extent) const {
        const auto cut = [](const Extent& tile, const Extent& most) {
            return intersection({{}, tile}, {{}, most}).extent;
        };
        const auto staged = [&](const Extent& tile) { return voxel_count(tile + reach() + reach()); };
        const Extent least{group_width, 1, 1};
        if (!target.uses_cpu_schedule()) {
            const auto fits = [&](const Extent& tile) {
                return space_of(target, tile, true).total * staged_size_ <=
                       static_cast<std::int64_t>(usable_local_memory(target));
            };
            const Extent tile = cut(grown(least, 8, fits), volume());
            if (fits(tile) && staged(tile) <= 5 * voxel_count(tile))
                return space_of(target, cut(tile, extent), true);
        }
        const Extent tile = grown(least + reach() + reach(), kernel_.row_overhead, [&](const Extent& larger) {
            return staged(larger) * staged_size_ <= kernel_.cached_bytes;
        });
        return space_of(target, cut(tile, extent), false);
    }

    Workers workers(const Target& target, const Extent& extent, const Space& space) const {
        return {target, extent, space.tile, space.tile.z,
                space.is_local ? 0 : static_cast<std::size_t>(space.total * staged_size_)};
    }

    template <class Memory>
    void enqueue(const Launch& launch, const Space& space, const char* options, std::int64_t worker_pitch,
                 const Memory& memory) const {
        const Workers crew = workers(launch.target, launch.region.extent, space);
        const Kernel kernel =
            built_in(launch, kernel_.file, "tile", kernel_.options + options, kernel_.structs);
        const Brick& in = launch.inputs[0];
        // Evening out would leave a GPU's rows of work-items part idle.
        const Extent tile = launch.target.uses_cpu_schedule() ? crew.even_tile(1) : space.tile;
        visit_type(kernel_.in_floats ? PixelType::float32 : type_, [&]<class T>(T) {
            kernel(crew.grid(), in.memory, in.shape, launch.output->memory, launch.output->shape,
                   to_int3(launch.region.start), to_int3(launch.region.extent), to_int3(reach()), border(),
                   static_cast<T>(fill_), launch.table, kernel_.entries, kernel_.rank, launch.flags,
                   to_int3(tile), space.buffer, worker_pitch, memory);
        });
    }

    double fill_;
    TileKernel kernel_;
    PixelType type_;
    std::int64_t staged_size_;
};

}  // namespace

std::shared_ptr<MapStage> tile_stage(const VolumeInfo& input, const Extent& reach, Border border, double fill,
                                     TileKernel kernel) {
    return std::make_shared<TileStage>(input, reach, border, fill, std::move(kernel));
}

}  // namespace volfilter::frameworks
