#include "frameworks/separable_stage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/tiling.hpp"
#include "frameworks/march.hpp"
#include "frameworks/mask_flags.hpp"
#include "frameworks/workers.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::frameworks {
namespace {

/// The marching kernel is compiled for these radii, and pads the taps up to the next.
constexpr std::array<std::int64_t, 8> compiled_radii{0, 1, 2, 4, 6, 8, 12, max_tiled_radius};

Extent radius_of(const SeparableTaps& taps) {
    return {std::ssize(taps[0]) / 2, std::ssize(taps[1]) / 2, std::ssize(taps[2]) / 2};
}

/// ALONG * LANES in separable_rings.cl, or a multiple of it.
std::int64_t block_of(const Target& target) {
    return target.uses_cpu_schedule() ? 8 * std::clamp(target.device.info().vector_bytes / 4, 4, 16)
                                      : 2 * group_width;
}

/// `Tile` in separable_rings.cl. A worker's scratch holds staged lines, each set's rows, then each term's
/// ring.
struct RingTile {
    std::int32_t width, height, depth;
    std::int32_t lines;
    std::int32_t line_pitch, row_pitch;
    std::int64_t slice_pitch, set_pitch, term_pitch;
    std::int64_t rows_offset, ring_offset, worker_pitch;

    /// The largest tile for launches of up to `extent`.
    RingTile(const Target& target, const Extent& extent, const Extent& radius, const SeparableBank& bank) {
        const bool on_cpu = target.uses_cpu_schedule();
        const std::int64_t block = block_of(target);
        constexpr std::int64_t run = 4;
        constexpr std::int64_t ring_floats = 160 << 10;  // most of a core's second-level cache
        const std::int64_t slices = 2 * radius.z + run;
        const std::int64_t area = on_cpu ? ring_floats / (slices * bank.terms) : 2048;
        // Tall tiles repeat less of the x pass; wide ones read memory in longer runs.
        const std::int64_t rows =
            std::clamp<std::int64_t>((on_cpu ? 5 : 4) * radius.y, on_cpu ? 16 : 32, 128);
        const std::int64_t columns = std::clamp<std::int64_t>(area / rows / block * block, block, 512);
        const std::int64_t most_rows = std::clamp<std::int64_t>(area / columns, rows / 2, 128) / run * run;
        width = static_cast<std::int32_t>(std::min(columns, round_up(extent.x, block)));
        height = static_cast<std::int32_t>(std::min(most_rows, round_up(extent.y, run)));
        depth = static_cast<std::int32_t>(extent.z);
        // A CPU stalls if it reads a line, at other offsets, just after it has written it.
        lines = static_cast<std::int32_t>(on_cpu ? 6 : height + 2 * radius.y);

        const std::int64_t stagger = on_cpu ? 16 : 0;  // a cache line, so that rows spread over the cache
        line_pitch = static_cast<std::int32_t>(round_up(width + 2 * radius.x, 32));
        row_pitch = static_cast<std::int32_t>(width + stagger);
        slice_pitch = std::int64_t{row_pitch} * height + stagger;
        set_pitch = row_pitch * (height + 2 * radius.y);
        term_pitch = slice_pitch * slices;
        rows_offset = std::int64_t{line_pitch} * lines;
        ring_offset = rows_offset + set_pitch * std::ssize(bank.sets.peek());
        worker_pitch = ring_offset + term_pitch * bank.terms;
    }

    Workers workers(const Target& target, const Extent& extent) const {
        return {target, extent, {width, height, depth}, 16, worker_pitch * sizeof(float)};
    }
};

/// `Parameters` in separable_march.cl.
struct MarchingTaps {
    static constexpr std::int64_t most_per_axis = 51;

    std::array<float, 8> combining;
    std::array<std::array<float, most_per_axis>, 3> taps;
    Int3 radius;
};

/// Empty if there are too many taps.
std::optional<March> march_for(const SeparableBank& bank, Border border, double fill) {
    const Extent radius = radius_of(bank.sets.peek().front());
    Extent halo;
    for (int axis = 0; axis < 3; ++axis) {
        if (radius[axis] > max_tiled_radius) return std::nullopt;
        halo[axis] = *std::lower_bound(compiled_radii.begin(), compiled_radii.end(), radius[axis]);
        if (std::ssize(bank.sets.peek()) * (2 * halo[axis] + 1) > MarchingTaps::most_per_axis)
            return std::nullopt;
    }
    const std::int64_t plain_rows = halo.y >= 6 ? 8 : 4;
    const std::int64_t bank_rows = bank.terms > 3 ? 1 : halo.z > 2 ? 3 : 4;
    return March{.source = bank.source,
                 .halo = halo,
                 .lead = radius,
                 .lag = radius.z,
                 .planes = std::ssize(bank.sets.peek()),
                 .state_per_row = 2 * halo.z * bank.terms,
                 .most_rows = bank.terms == 1 ? plain_rows : bank_rows,
                 .in_floats = true,
                 .border = border,
                 .fill = fill};
}

/// What the three kernels share.
class SeparableStage : public NeighbourhoodStage {
public:
    struct Filter {
        SeparableBank bank;
        Border border;
        float fill;
        Extent volume;
        std::string mask_warning;
    };

    explicit SeparableStage(std::shared_ptr<const Filter> filter)
        : NeighbourhoodStage(filter->volume, radius_of(filter->bank.sets.peek().front()), filter->border),
          filter_(std::move(filter)) {}

    double cost(const Target& /*target*/) const override {
        return bank().terms * (10 + 2.0 * static_cast<double>(reach().x + reach().y + reach().z));
    }
    /// Past a tile's radius each tap is a fetch of its own, which a buffer serves sooner.
    double texture_gain() const override {
        return std::max({reach().x, reach().y, reach().z}) > max_tiled_radius ? -4 : 0;
    }
    bool writes_textures() const override { return true; }
    std::vector<AnyValue> values() const override { return bank().values; }
    bool raises_flags() const override { return !filter_->mask_warning.empty(); }

    std::vector<std::byte> table() const override {
        std::vector<float> all;
        for (int axis = 0; axis < 3; ++axis) {
            for (const SeparableTaps& set : *bank().sets)
                all.insert(all.end(), set[axis].begin(), set[axis].end());
        }
        return to_table(all);
    }

    void on_flags(std::uint32_t flags, Messages& messages) const override {
        if (flags == wrote_only_zeros_and_ones && messages.covers_all()) messages.warn(filter_->mask_warning);
    }

protected:
    const SeparableBank& bank() const { return filter_->bank; }

    template <class Taps, class Radius, class... Rest>
    void enqueue(const Launch& launch, const Kernel& kernel, const Grid& grid, const Taps& taps,
                 const Radius& radius, const Rest&... rest) const {
        const Brick& in = launch.inputs[0];
        kernel(grid, in.memory, in.shape, launch.output->memory, launch.output->shape,
               to_int3(launch.region.start), to_int3(launch.region.extent), taps, radius, border(),
               filter_->fill, launch.flags, rest...);
    }

private:
    std::shared_ptr<const Filter> filter_;
};

/// A worker keeps a ring of filtered slices. That is for a CPU's cache, but it serves any filter anywhere.
class RingStage final : public SeparableStage {
public:
    RingStage(std::shared_ptr<const Filter> filter, PixelType shared_type)
        : SeparableStage(std::move(filter)), shared_type_(shared_type) {}

    double cost(const Target& target) const override {
        return SeparableStage::cost(target) * (target.uses_cpu_schedule() ? 1 : 2);
    }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        return RingTile(target, extent, reach(), bank()).workers(target, extent).scratch();
    }

    void rehearse(const Launch& launch) const override { kernel_of(launch); }
    void run(const Launch& launch) const override {
        RingTile tile(launch.target, launch.region.extent, reach(), bank());
        const Workers workers = tile.workers(launch.target, launch.region.extent);
        const Extent even = workers.even_tile(block_of(launch.target));
        tile.width = static_cast<std::int32_t>(even.x);
        tile.height = static_cast<std::int32_t>(round_up(even.y, 4));
        tile.depth = static_cast<std::int32_t>(even.z);
        enqueue(launch, kernel_of(launch), workers.grid(), launch.table, to_int3(reach()), launch.scratch,
                tile, bank().parameters(launch.channel));
    }

private:
    Kernel kernel_of(const Launch& launch) const {
        KernelSource source = bank().source;
        source.structs.push_back(kernel_struct<RingTile>("Tile"));
        const auto can_share = [&](const Brick& brick) {
            return !brick.memory.is_texture() &&
                   (brick.type == shared_type_ || brick.type == PixelType::float32);
        };
        if (shared_type_ == PixelType::float32 || !can_share(launch.inputs.front()) ||
            !can_share(*launch.output))
            return kernel_for(launch, std::move(source), "separable");
        std::vector<Brick> typed{launch.inputs.front()};
        typed.front().type = shared_type_;
        source.options += " -DOR_FLOATS";
        return kernel_for(launch.with(typed, typed.data()), std::move(source), "separable");
    }

    PixelType shared_type_;
};

class MarchingTapsStage final : public SeparableStage {
public:
    MarchingTapsStage(std::shared_ptr<const Filter> filter, March march)
        : SeparableStage(std::move(filter)), march_(std::move(march)) {}

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        MarchingTaps padded{bank().parameters(launch.channel), {}, to_int3(reach())};
        for (int axis = 0; axis < 3; ++axis) {
            std::int64_t first = axis == 2 ? 2 * (march_.halo.z - reach().z) : 0;
            for (const SeparableTaps& set : *bank().sets) {
                std::copy(set[axis].begin(), set[axis].end(), padded.taps[axis].begin() + first);
                first += 2 * march_.halo[axis] + 1;
            }
        }
        march_.run(launch, padded);
    }

private:
    March march_;
};

/// A GPU's plain filter along one axis, whose taps are too many for a tile.
class LineStage final : public SeparableStage {
public:
    using SeparableStage::SeparableStage;

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const int axis = reach().x > 0 ? 0 : reach().y > 0 ? 1 : 2;
        Extent items = launch.region.extent;
        items[axis] = ceil_div(items[axis], 8);
        enqueue(launch,
                built_in(launch, "frameworks/separable_line.cl", "separable", fmt::format("-DAXIS={}", axis)),
                Grid(items).rounded_up_to({group_width, group_rows(launch.target)}), launch.table,
                reach()[axis], bank().parameters(launch.channel)[0]);
    }
};

}  // namespace

std::shared_ptr<const MapStage> separable_stage(SeparableBank bank, Border border, double fill,
                                                const Extent& volume, std::string mask_warning,
                                                PixelType shared_type) {
    const std::optional<March> march = march_for(bank, border, fill);
    const bool is_plain = bank.source.file_name == plain_separable_file;
    const auto filter = std::make_shared<const SeparableStage::Filter>(SeparableStage::Filter{
        std::move(bank), border, static_cast<float>(fill), volume, std::move(mask_warning)});
    std::vector<Candidate> kernels{{std::make_shared<RingStage>(filter, shared_type)}};
    if (march) {
        kernels.push_back(
            {std::make_shared<MarchingTapsStage>(filter, *march), std::bind_front(&March::suits, *march)});
    } else if (is_plain) {
        kernels.push_back({std::make_shared<LineStage>(filter), std::not_fn(&Target::uses_cpu_schedule)});
    }
    return cheapest_of(std::move(kernels));
}

}  // namespace volfilter::frameworks
