#include "frameworks/workers.hpp"

#include <algorithm>

#include "core/tiling.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::frameworks {

Workers::Workers(const Target& target, const Extent& extent, const Extent& tile, std::int64_t least_depth,
                 std::size_t bytes_each)
    : target_(target), extent_(extent), tile_(tile), least_depth_(std::min(least_depth, tile.z)) {
    const std::int64_t most_tiles = Tiling{{{}, extent}, {tile.x, tile.y, least_depth_}}.size();
    const std::int64_t groups = (bytes_each == 0 ? 16 : 4) * target.device.info().compute_units;
    count_ = target.uses_cpu_schedule() ? cpu_workers(target, extent) : std::min(most_tiles, groups);
    constexpr std::size_t most_scratch = std::size_t{512} << 20;
    scratch_ = std::min(count_ * bytes_each, std::max(most_scratch, bytes_each));
    if (bytes_each > 0) count_ = static_cast<std::int64_t>(scratch_ / bytes_each);
}

Grid Workers::grid() const {
    return target_.uses_cpu_schedule() ? Grid(count_) : Grid(count_ * group_width, group_rows(target_));
}

Extent Workers::even_tile(std::int64_t block) const {
    Extent parts = Tiling{{{}, extent_}, tile_}.counts();
    parts.z = std::max(parts.z, std::min(count_ / (parts.x * parts.y), ceil_div(extent_.z, least_depth_)));
    const auto idle = [&] { return round_up(voxel_count(parts), count_) - voxel_count(parts); };
    while (target_.uses_cpu_schedule() && parts.y < extent_.y && 10 * idle() > voxel_count(parts)) ++parts.y;
    return {round_up(ceil_div(extent_.x, parts.x), block), ceil_div(extent_.y, parts.y),
            ceil_div(extent_.z, parts.z)};
}

}  // namespace volfilter::frameworks
