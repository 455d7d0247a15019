#include "frameworks/rearrange.hpp"

#include <algorithm>
#include <bit>

#include "core/tiling.hpp"
#include "frameworks/wide/bits.hpp"
#include "graph/hooks.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::frameworks {
namespace {

/// The least and greatest positions whose values stand from `low` to `high`, on an axis of that side.
std::pair<std::int64_t, std::int64_t> positions_behind(std::int64_t low, std::int64_t high, std::int64_t side,
                                                       Border border) {
    if (border == Border::wrap) return {low, high};
    if (border == Border::nearest || border == Border::constant || side == 1)
        return {std::clamp<std::int64_t>(low, 0, side - 1), std::clamp<std::int64_t>(high, 0, side - 1)};

    // Copies of the axis lie end to end, and every second one is reversed.
    const std::int64_t length = border == Border::reflect ? side : side - 1;
    const auto copy_of = [&](std::int64_t position) {
        return position >= 0 ? position / length : -ceil_div(-position, length);
    };
    const auto fold = [&](std::int64_t position) {
        const std::int64_t rest = position - copy_of(position) * length;
        return copy_of(position) % 2 == 0 ? rest : side - 1 - rest;
    };
    const std::int64_t turns = copy_of(high) - copy_of(low);
    const bool ends_forwards = copy_of(high) % 2 == 0;
    return {turns > 1 || (turns == 1 && ends_forwards) ? 0 : std::min(fold(low), fold(high)),
            turns > 1 || (turns == 1 && !ends_forwards) ? side - 1 : std::max(fold(low), fold(high))};
}

class RearrangeStage final : public MapStage, public TakesWideVoxels {
public:
    RearrangeStage(const Rearrangement& how, const VolumeInfo& input, PixelType output)
        : how_(how), volume_(input.extent), is_native_(is_native(input.type) && is_native(output)) {}

    double cost(const Target& /*target*/) const override { return how_.axis.x == 0 ? 4 : 24; }
    bool samples() const override { return is_native_; }
    bool writes_textures() const override { return is_native_; }

    Region needs(std::size_t /*input*/, const Region& output) const override {
        Region region;
        for (int i = 0; i < 3; ++i) {
            const std::int64_t a = how_.first[i] + how_.direction[i] * output.start[i];
            const std::int64_t b = how_.first[i] + how_.direction[i] * (output.end()[i] - 1);
            const int axis = how_.axis[i];
            const auto [low, high] =
                positions_behind(std::min(a, b), std::max(a, b), volume_[axis], how_.border);
            region.start[axis] = low;
            region.extent[axis] = high - low + 1;
        }
        return region;
    }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const Brick& in = launch.inputs[0];
        const Index pitch =
            in.memory.is_texture() ? Index{1, 1, 1} : Index{1, in.shape.row_pitch, in.shape.slice_pitch};
        const PixelType type = launch.output->type;
        Argument argument{{},
                          is_native(type) ? static_cast<std::uint64_t>(fill_bits(how_.fill, type))
                                          : wide::bits_of(how_.fill, type),
                          how_.border};
        for (int i = 0; i < 3; ++i) {
            argument.lines[i] = {pitch[how_.axis[i]], static_cast<std::int32_t>(how_.first[i]),
                                 how_.direction[i], how_.axis[i]};
        }
        const Extent tile = launch.target.uses_cpu_schedule() ? cpu_tile() : column_tile;
        built_in(launch, "frameworks/rearrange.cl", "rearrange", {},
                 {kernel_struct<Argument>("Rearrangement")})(
            tile_grid(launch, tile), in.memory, in.shape, launch.output->memory, launch.output->shape,
            to_int3(launch.region.start), to_int3(launch.region.extent), to_int3(tile), argument);
    }

private:
    /// `Rearrangement` in rearrange.cl.
    struct Argument {
        struct Line {
            std::int64_t pitch;
            std::int32_t first, direction, axis;
            std::int32_t padding = 0;
        };
        std::array<Line, 3> lines;
        std::uint64_t fill;
        Border border;
        std::int32_t padding = 0;
    };

    /// What the block in rearrange.cl has room for.
    Extent cpu_tile() const {
        if (how_.axis.x == 0) return {4096, 64, 2};
        return how_.axis.y == 0 ? Extent{64, 64, 4} : Extent{64, 4, 64};
    }

    Rearrangement how_;
    Extent volume_;
    bool is_native_;
};

}  // namespace

Node rearrange(Graph& graph, const Node& input, const Rearrangement& how, VolumeInfo output) {
    const VolumeInfo& info = input->info;
    const bool in_place =
        how.first == Index{} && how.direction == Vec3<int>{1, 1, 1} && how.axis == Vec3<int>{0, 1, 2};
    if (in_place && output.extent == info.extent && output.type == info.type &&
        output.geometry.affine == info.geometry.affine) {
        return input;
    }
    if (output.content == Content::mask && how.fill != 0 && how.fill != 1)
        output.content = Content::intensity;
    const auto stage = std::make_shared<RearrangeStage>(how, info, output.type);
    return graph.map(stage, {input}, std::move(output));
}

std::int32_t fill_bits(double fill, PixelType type) {
    return is_integer(type) ? static_cast<std::int32_t>(static_cast<std::int64_t>(fill))
                            : std::bit_cast<std::int32_t>(static_cast<float>(fill));
}

Grid tile_grid(const Launch& launch, const Extent& tile) {
    const Grid tiles(Tiling{launch.region, tile}.counts());
    if (launch.target.uses_cpu_schedule() && !launch.inputs[0].memory.is_texture()) return tiles;
    const std::int64_t rows = launch.target.uses_cpu_schedule() ? 1 : group_rows(launch.target);
    return tiles.rounded_up_to({group_width / 2, 2 * rows, 1});
}

}  // namespace volfilter::frameworks
