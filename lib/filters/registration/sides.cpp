#include "filters/registration/sides.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "filters/geometry/grids.hpp"
#include "frameworks/masks.hpp"
#include "frameworks/wide/terms.hpp"
#include "volfilter/extend/resample.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/projection.hpp"

namespace volfilter::registration {
namespace {

int flat_axes_of(const Extent& extent) {
    return int{extent.x == 1} + int{extent.y == 1} + int{extent.z == 1};
}

/// As plain numbers, where the volume truly lies.
Node as_numbers(Graph& graph, const Node& node) {
    VolumeInfo info = node->info;
    info.geometry = grids::own_geometry(graph, node);
    info.content = Content::intensity;
    return frameworks::wide::narrowed(graph, graph.described_as(node, std::move(info)));
}

Node one_frame_of(Graph& graph, const Node& volume, const char* name) {
    const VolumeInfo& info = volume->info;
    if (info.content == Content::vectors) {
        throw VolumeError(
            fmt::format("register: {} holds vectors, whose values change as they turn; register "
                        "a scan of the same place, and apply its transform",
                        name));
    }
    if (flat_axes_of(info.extent) > 1)
        throw VolumeError(
            fmt::format("register: {} is a line of {} voxels, and no image", name, to_string(info.extent)));
    grids::world_to_index(info.geometry);
    Node node = as_numbers(graph, volume);
    if (info.channels > 1) node = Project{Project::Axis::c, Project::Mode::mean}.lower(graph, node);
    if (info.times > 1) node = Project{Project::Axis::t, Project::Mode::mean}.lower(graph, node);
    return node;
}

/// Over the same field of view, with voxels that are about `factor` times as long. No axis becomes finer, or
/// flat.
Node coarsened(Graph& graph, const Node& node, const Vec3<double>& factor) {
    const Extent& extent = node->info.extent;
    Extent size;
    for (int axis = 0; axis < 3; ++axis) {
        const double side = std::round(static_cast<double>(extent[axis]) / std::max(factor[axis], 1.0));
        size[axis] = std::max(static_cast<std::int64_t>(side), std::min<std::int64_t>(extent[axis], 4));
    }
    if (size == extent) return node;
    Node coarse =
        Resample{.interpolation = Interpolation::linear, .size = size, .antialias = true}.lower(graph, node);
    // A grid with no spacing does not follow by itself.
    VolumeInfo info = coarse->info;
    info.geometry.affine = product(node->info.geometry.affine, coarse_to_fine(size, extent));
    return graph.described_as(coarse, std::move(info));
}

/// `whole` is the volume that the mask was given for, and `seen` what the solvers see of that.
Node mask_on(Graph& graph, const std::optional<Operand>& given, const char* name, const Node& whole,
             const Node& seen) {
    if (!given) return nullptr;
    Node mask = given->exact_volume(graph);
    const VolumeInfo info = mask->info;
    if (info.frames() > 1)
        throw VolumeError(fmt::format("register: {} must have one time point and one channel", name));
    Geometry geometry = grids::own_geometry(graph, mask);
    if (!geometry.spacing_known || !whole->info.geometry.spacing_known) {
        if (info.extent != whole->info.extent) {
            throw VolumeError(
                fmt::format("register: without a spacing, {} must have its volume's {} voxels, and not {}",
                            name, to_string(whole->info.extent), to_string(info.extent)));
        }
        geometry = whole->info.geometry;
    }
    mask = frameworks::mask_in_bytes(graph, mask);
    const VolumeInfo& grid = seen->info;
    if (info.extent == grid.extent && same_grid(geometry, grid.geometry, grid.extent)) return mask;
    const Affine to_mask = product(grids::world_to_index(geometry), grid.geometry.affine);
    return frameworks::resample(graph, mask, {to_mask, Interpolation::nearest},
                                {grid.extent, mask->info.type, grid.geometry});
}

}  // namespace

Sides sides_of(Graph& graph, const Register& step, const Node& fixed, const Node& moving) {
    // Two bare arrays are measured in voxels.
    if (fixed->info.geometry.spacing_known || moving->info.geometry.spacing_known) {
        grids::require_placed(moving->info, "the input");
        grids::require_placed(fixed->info, "the fixed volume");
    }
    const Node whole_fixed = one_frame_of(graph, fixed, "the fixed volume");
    const Node whole_moving = one_frame_of(graph, moving, "the input");
    if (flat_axes_of(fixed->info.extent) != flat_axes_of(moving->info.extent)) {
        throw VolumeError(
            fmt::format("register: it takes two images or two volumes, and not {} and {} voxels",
                        to_string(moving->info.extent), to_string(fixed->info.extent)));
    }
    Sides sides{{whole_fixed, nullptr}, {whole_moving, nullptr}};
    if (step.resolution) {
        const Vec3<double> factor = step.resolution->in_voxels(whole_fixed->info.geometry);
        sides.fixed.values = coarsened(graph, whole_fixed, factor);
        // The moving volume's axes may point anywhere.
        const Vec3<double> spacing = whole_fixed->info.geometry.spacing();
        double finest = HUGE_VAL;
        for (int axis = 0; axis < 3; ++axis) {
            if (fixed->info.extent[axis] > 1 && factor[axis] > 0)
                finest = std::min(finest, factor[axis] * spacing[axis]);
        }
        if (std::isinf(finest)) throw ArgumentError("--resolution must be more than 0");
        const Vec3<double> own = whole_moving->info.geometry.spacing();
        sides.moving.values =
            coarsened(graph, whole_moving, {finest / own.x, finest / own.y, finest / own.z});
    }
    for (const Side* side : {&sides.fixed, &sides.moving}) {
        // The kernels count in 32 bits.
        if (voxel_count(side->values->info.extent) <= std::numeric_limits<std::int32_t>::max()) continue;
        throw ArgumentError(fmt::format("it compares up to 2^31 voxels, and not {}; give a coarser "
                                        "--resolution, and the result still has full size",
                                        to_string(side->values->info.extent)),
                            {.remedy = "resolution"});
    }
    sides.fixed.mask = mask_on(graph, step.mask, "--mask", whole_fixed, sides.fixed.values);
    sides.moving.mask = mask_on(graph, step.moving_mask, "--moving-mask", whole_moving, sides.moving.values);
    return sides;
}

}  // namespace volfilter::registration
