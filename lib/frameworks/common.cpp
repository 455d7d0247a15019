#include "volfilter/extend/common.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/tiling.hpp"
#include "frameworks/wide/bits.hpp"
#include "volfilter/extend/reduction.hpp"

namespace volfilter::frameworks {

std::int64_t group_rows(const Target& target) {
    const std::size_t rows = std::clamp<std::size_t>(target.device.info().max_group_size / group_width, 1, 8);
    return static_cast<std::int64_t>(std::bit_floor(rows));
}

KernelSource embedded(std::string_view file, std::string options, std::vector<KernelStruct> structs) {
    KernelSource source{fmt::format("#include <{}>", file), std::string(file), std::move(options)};
    source.structs = std::move(structs);
    source.compiles_once = true;
    return source;
}

Kernel kernel_for(const Launch& launch, KernelSource source, const std::string& name) {
    const std::int64_t rows = launch.target.uses_cpu_schedule() ? 1 : group_rows(launch.target);
    // An approximate division may be fused with what follows it for one voxel of a batch, and not for the
    // next.
    const char* rounding =
        launch.target.device.info().rounds_division ? "-cl-fp32-correctly-rounded-divide-sqrt" : "";
    source.options = fmt::format("-DGROUP_ROWS={} {} {}", rows, rounding, source.options);
    source.structs.push_back(kernel_struct<Brick::Shape>("Brick"));
    source.compiles_once = true;
    return launch.kernel(std::move(source), name);
}

std::int64_t cpu_workers(const Target& target, const Extent& extent) {
    return std::clamp<std::int64_t>(voxel_count(extent) / 1024, 1, target.device.info().compute_units);
}

std::int64_t reduction_groups(const Target& target, const Extent& extent) {
    if (target.uses_cpu_schedule()) return cpu_workers(target, extent);
    return std::min<std::int64_t>(ceil_div(extent.y * extent.z, group_rows(target)),
                                  8 * target.device.info().compute_units);
}

void untyped::require_reducible(const Launch& launch, std::size_t words, bool masked) {
    if (launch.scratch.bytes() < words * sizeof(std::uint32_t) || words == 0)
        throw ArgumentError(fmt::format("a reduction's scratch() must hold its result of {} word(s)", words));
    const std::vector<Brick>& inputs = launch.inputs;
    const auto differ = [](const Brick& a, const Brick& b) {
        return a.shape.volume_extent != b.shape.volume_extent;
    };
    if (std::ranges::adjacent_find(inputs, differ) != inputs.end())
        throw ArgumentError("the inputs of a reduction must have one extent");
    if (masked && (inputs.size() < 2 || size_of(inputs[1].type) != 1))
        throw ArgumentError("the mask of a reduction is its second input, and has 8 bits");
}

std::size_t usable_local_memory(const Target& target) {
    return std::min<std::size_t>(target.device.info().local_memory, 64 << 10) / 16 * 15;
}

Extent reach_of(const Vec3<double>& radius, std::int64_t limit, const Extent& volume) {
    const std::string described =
        fmt::format("a radius of {:g}x{:g}x{:g} voxels", radius.x, radius.y, radius.z);
    Extent reach;
    for (int axis = 0; axis < 3; ++axis) {
        const double whole = std::floor(radius[axis] + std::min(radius[axis] * radius_slack, 0.1));
        if (!(whole <= static_cast<double>(limit)))
            throw ArgumentError(fmt::format("{} is past the limit of {}", described, limit));
        reach[axis] = static_cast<std::int64_t>(whole);
    }
    // An image has no neighbours along z, however thin its one slice is said to be.
    const bool is_image = volume.z == 1 && volume.x > 1 && volume.y > 1;
    if (reach.x == 0 && reach.y == 0 &&
        (is_image ? radius.x > 0 || radius.y > 0 : reach.z == 0 && radius != Vec3<double>{})) {
        throw ArgumentError(
            fmt::format("{} reaches no neighbour; give at least 1vox on one axis", described));
    }
    return reach;
}

void require_fill(Border border, double fill, PixelType type, bool exactly) {
    if (border != Border::constant && fill != 0)
        throw ArgumentError("--fill has no effect without --border constant");
    const bool in_range = fill >= lowest_value(type) && fill <= wide::highest(type);
    if (is_integer(type) ? !in_range || (exactly && fill != std::rint(fill))
                         : !in_range && std::isfinite(fill)) {
        throw ArgumentError(fmt::format("{} voxels cannot hold the fill {}", to_string(type), fill));
    }
}

VolumeInfo with_values(VolumeInfo info, PixelType type, Content content) {
    info.type = type;
    info.content = content;
    return info;
}

}  // namespace volfilter::frameworks
