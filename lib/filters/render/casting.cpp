#include "filters/render/casting.hpp"

#include <algorithm>

#include "core/tiling.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::render {
namespace {

// As in packets.cl, blocks.cl and shade.cl.
constexpr std::int64_t tile_side = 32;
constexpr std::int64_t span_cells = 128;
constexpr double longest_stretch = 12;

/// `Keys` in blocks.cl.
struct Keys {
    enum class Kind : std::int32_t { greatest, magnitude, visible, painted };

    Kind kind;
    std::int32_t shift;
    float low;
    float scale;
    float floor;
};

/// The most voxels that a millimetre passes along an axis, in any direction.
double voxels_per_millimetre(const Scene& scene, int axis) {
    return std::hypot(scene.axes[axis], scene.axes[3 + axis], scene.axes[6 + axis]);
}

Grid packet_grid(const Target& target, const Extent& extent) {
    const std::int64_t tiles = ceil_div(extent.x, tile_side) * ceil_div(extent.y, tile_side);
    if (target.uses_cpu_schedule())
        return std::min<std::int64_t>(tiles, 16 * target.device.info().compute_units + 1);
    return {frameworks::group_width, tiles * tile_side * tile_side / frameworks::group_width};
}

}  // namespace

/// Small blocks fit closer around matter, but a ray has more of them to pass.
int Casting::block_shift() const {
    return std::max({volume.x, volume.y, volume.z}) > 320 ? 3 : 2;
}

Extent Casting::blocks_in(const Extent& voxels) const {
    Extent blocks;
    for (int axis = 0; axis < 3; ++axis)
        blocks[axis] = ceil_div(std::max<std::int64_t>(voxels[axis] - 1, 1), block_side());
    return blocks;
}

std::int64_t Casting::halo() const {
    if (!is_shaded()) return 0;
    const Scene& scene = scenes.front();
    const double step = scene.step > 0 ? scene.step * voxels_per_millimetre(scene, 2) : 0.5;
    return static_cast<std::int64_t>(std::min(longest_stretch * step + 0.5, static_cast<double>(volume.z))) +
           2;
}

double Casting::cost() const {
    const Scene& scene = scenes.front();
    double samples = 0;
    for (int axis = 0; axis < 3; ++axis) {
        const double step = scene.step > 0 ? scene.step * voxels_per_millimetre(scene, axis) : 0.5;
        samples = std::max(samples, static_cast<double>(volume[axis]) / step);
    }
    return 200 + samples * (is_shaded() ? 60 : 40);
}

std::vector<AnyValue> Casting::values() const {
    return is_shaded() ? std::vector<AnyValue>{shading} : std::vector<AnyValue>{};
}

std::vector<std::byte> Casting::table() const {
    return is_shaded() ? to_table(shading->table) : std::vector<std::byte>{};
}

Kernel Casting::key_kernel(const Launch& launch) const {
    return frameworks::built_in(launch, "render/blocks.cl", "key_blocks", "", {kernel_struct<Keys>("Keys")});
}

Future<void> Casting::make_keys(const Launch& launch) const {
    Keys keys{mode == Render::Mode::mip ? Keys::Kind::greatest : Keys::Kind::magnitude, block_shift(),
              projection.low, projection.scale, projection.floor};
    if (is_shaded()) {
        keys = {is_painted ? Keys::Kind::painted : Keys::Kind::visible, block_shift(), shading->look.low,
                shading->look.scale, 0};
    }
    const Target& target = launch.target;
    const Extent& extent = launch.region.extent;
    const Grid grid =
        target.uses_cpu_schedule()
            ? Grid(frameworks::cpu_workers(target, {extent.x << 3 * block_shift(), extent.y, extent.z}))
            : Grid(frameworks::group_width * ceil_div(extent.x * block_side(), span_cells),
                   round_up(extent.y, frameworks::group_rows(target)), extent.z);
    const Brick& in = launch.inputs.front();
    return key_kernel(launch)(grid, in.memory, in.shape, launch.output->memory, launch.output->shape,
                              to_int3(launch.region.start), to_int3(extent), keys, launch.table);
}

Kernel Casting::ray_kernel(const Launch& launch) const {
    std::vector structs{kernel_struct<Scene>("Scene"), kernel_struct<Slab>("Slab"),
                        is_shaded() ? kernel_struct<Look>("Look") : kernel_struct<Projection>("Projection")};
    if (is_shaded())
        return frameworks::built_in(launch, "render/shade.cl", "shade", is_painted ? "-DPAINTED" : "",
                                    structs);
    return frameworks::built_in(launch, "render/project.cl", "project",
                                mode == Render::Mode::xray ? "-DXRAY" : "", structs);
}

Future<void> Casting::cast(const Launch& launch, const Slab& slab) const {
    Scene scene = scenes[launch.time % scenes.size()];
    scene.nearest = is_nearest ? 1 : 0;
    scene.block_shift = block_shift();
    scene.missing = is_shaded() ? shading->look.low : mode == Render::Mode::xray ? projection.low : NAN;

    const Grid grid = packet_grid(launch.target, launch.region.extent);
    const Brick& in = launch.inputs[0];
    const Brick& keys = launch.inputs[1];
    const Brick& out = *launch.output;
    const Int3 start = to_int3(launch.region.start);
    const Int3 extent = to_int3(launch.region.extent);
    if (!is_shaded()) {
        return ray_kernel(launch)(grid, in.memory, in.shape, keys.memory, keys.shape, out.memory, out.shape,
                                  start, extent, scene, slab, projection, launch.scratch);
    }
    Look look = shading->look;
    look.has_backdrop = launch.inputs.size() > 2 ? 1 : 0;
    const Brick& backdrop = launch.inputs.back();
    return ray_kernel(launch)(grid, in.memory, in.shape, keys.memory, keys.shape, backdrop.memory,
                              backdrop.shape, out.memory, out.shape, start, extent, scene, slab, look,
                              launch.table, launch.scratch);
}

}  // namespace volfilter::render
