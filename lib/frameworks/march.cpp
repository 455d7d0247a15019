#include "frameworks/march.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/tiling.hpp"
#include "device/transfer.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::frameworks {
namespace {

// No query tells how many registers there are. GPUs give a work-item up to 256, and a kernel needs about 64
// besides its state.
constexpr std::int64_t roomy_state = 128;
constexpr std::int64_t most_state = 192;

/// How many parts to cut the depth into. Each part repeats `warm_up` slices, but too few leave units idle.
std::int64_t depth_parts(std::int64_t depth, std::int64_t warm_up, std::int64_t tiles, std::int64_t at_once) {
    const auto steps = [&](std::int64_t parts) {
        return ceil_div(tiles * parts, at_once) * (ceil_div(depth, parts) + warm_up + 2);
    };
    std::int64_t best = 1;
    for (std::int64_t parts = 2; parts <= std::min(depth, ceil_div(8 * at_once, tiles)); ++parts) {
        if (steps(parts) < steps(best)) best = parts;
    }
    return best;
}

}  // namespace

std::size_t March::local_bytes(const Target& target, std::int64_t rows) const {
    const std::int64_t staged_height = rows * group_rows(target) + 2 * halo.y;
    const std::int64_t run = ceil_div(group_width, group_width * group_rows(target) / staged_height);
    const std::int64_t staged_pitch = group_width + 2 * halo.x + 1;
    const std::int64_t plane_pitch = round_up(group_width, run) | 1;
    return 4 * (staged_height * (staged_pitch + planes * plane_pitch) + group_width);
}

/// More rows share more of the halo. 0 if not even one fits.
std::int64_t March::rows_per_item(const Target& target) const {
    if (target.uses_cpu_schedule() || group_rows(target) < 4) return 0;
    for (const std::int64_t rows : {8, 4, 3, 2, 1}) {
        if (rows <= most_rows && state + rows * state_per_row <= (rows > 1 ? roomy_state : most_state) &&
            local_bytes(target, rows) <= usable_local_memory(target)) {
            return rows;
        }
    }
    return 0;
}

March::Enqueued March::prepare(const Launch& launch, std::size_t parameter_bytes) const {
    const Device& device = launch.target.device;
    const Extent& extent = launch.region.extent;
    const std::int64_t rows = rows_per_item(launch.target);
    const std::int64_t height = rows * group_rows(launch.target);
    const std::int64_t across = ceil_div(extent.x, group_width);
    const std::int64_t down = ceil_div(extent.y, height);

    const bool paired = pairs && size_of(launch.inputs[0].type) <= 2;
    const std::int64_t groups_per_unit =
        std::clamp<std::int64_t>(256 / (state + rows * state_per_row + 48), 1, 4);
    const std::int64_t parts = depth_parts(extent.z, (lead.z + lag) * (paired ? 2 : 1), across * down,
                                           groups_per_unit * device.info().compute_units);
    const std::int64_t depth = ceil_div(extent.z, parts);
    KernelSource own = source;
    own.structs.push_back({"Parameters", parameter_bytes});
    own.options += fmt::format(" -DHALO_X={} -DHALO_Y={} -DHALO_Z={} -DPER_ITEM={}{}", halo.x, halo.y, halo.z,
                               rows, paired && transfer::has_ptx_pairs(device) ? " -DPTX_PAIRS" : "");
    return {kernel_for(launch, std::move(own), "march"),
            {across * group_width, down * group_rows(launch.target), ceil_div(extent.z, depth)},
            depth,
            local_bytes(launch.target, rows)};
}

}  // namespace volfilter::frameworks
