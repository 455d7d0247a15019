#include "filters/surface/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/affine.hpp"
#include "core/tiling.hpp"
#include "filters/surface/cases.hpp"
#include "frameworks/words.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::surface {
namespace {

/// A row has two points more than voxels, and a spare word for reading past its last.
std::int64_t words_for(std::int64_t width) {
    return ceil_div(width + 2, 32) + 1;
}

}  // namespace

World World::of(const VolumeInfo& info) {
    const Affine affine = product(fill_flat_axes(info.geometry.affine, info.extent), shift_by({-1, -1, -1}));
    const std::optional<Affine> back = inverse(affine);
    if (!back) throw VolumeError("mesh: the volume's axes span no space, so it has no surface");
    World world{{}, 0x1p-11F, determinant(affine) < 0};
    Vec3<double> last_bit;  // of each coordinate, in millimetres
    for (int row = 0; row < 3; ++row) {
        double farthest = std::abs(affine.at(row)[3]);
        for (int axis = 0; axis < 4; ++axis) {
            world.axes.at(4 * axis + row) = static_cast<float>(affine.at(row).at(axis));
            if (axis < 3)
                farthest += std::abs(affine.at(row).at(axis)) * static_cast<double>(info.extent[axis] + 1);
        }
        last_bit[row] = std::ldexp(1.0, std::ilogb(farthest) - 23);
    }
    for (const auto& row : *back) {
        const double in_voxels =
            std::abs(row[0]) * last_bit.x + std::abs(row[1]) * last_bit.y + std::abs(row[2]) * last_bit.z;
        world.gap = std::max(world.gap, static_cast<float>(4 * in_voxels));
        // trimesh rounds positions to 1e-8 to merge them. That is not worth more than a 64th of a voxel.
        const double for_readers = 4e-8 * std::hypot(row[0], row[1], row[2]);
        if (for_readers <= 0x1p-6) world.gap = std::max(world.gap, static_cast<float>(for_readers));
    }
    if (world.gap <= 0.125F) return world;
    throw VolumeError(
        "mesh: the voxels are too small, for their distance from the world's origin, to be told apart in the "
        "float32 of a mesh; resample to larger ones, or give the volume an origin near itself");
}

Recipe Recipe::of_level(const VolumeInfo& info, double level, int rounds) {
    Recipe recipe{info.extent, World::of(info), false, rounds, 0};
    level = std::max(level, lowest_value(info.type));
    if (is_integer(info.type)) {
        const double least = std::ceil(level);
        recipe.rest = static_cast<float>(least - level);
        recipe.limit = static_cast<std::uint32_t>(static_cast<std::int64_t>(least));
    } else {
        // As for `threshold`, 0.7 means the float that a voxel of 0.7 holds.
        recipe.limit = std::bit_cast<std::uint32_t>(static_cast<float>(level));
    }
    return recipe;
}

Recipe Recipe::of_labels(const VolumeInfo& info, std::uint32_t greatest, int rounds, bool keeps_apart) {
    return {info.extent, World::of(info), true, rounds, greatest, 0, keeps_apart};
}

std::vector<std::byte> Recipe::cases() const {
    return are_labels ? to_table(net_cases()) : to_table(cube_cases());
}

Grid grid_for(const Target& target, std::size_t count) {
    const std::int64_t size = frameworks::worker_size(target);
    const auto items = std::max<std::int64_t>(static_cast<std::int64_t>(count), 1);
    // A surface is uneven, so each core takes many shares.
    const std::int64_t groups =
        target.uses_cpu_schedule()
            ? std::min<std::int64_t>(ceil_div(items, 64), 32 * target.device.info().compute_units)
            : ceil_div(items, size);
    return Grid(groups * size).in_groups_of(size);
}

Region Sweep::needs(const Recipe& recipe, const Region& region) {
    const std::int64_t halo = recipe.are_labels ? 2 : 1;
    return intersection(region.grown({0, halo, halo}), {{}, recipe.size});
}

std::size_t Sweep::scratch(const Recipe& recipe, const Extent& region) {
    // For each word, labels also have room for the ranks of one cell.
    const std::int64_t planes = recipe.are_labels ? 8 + 4 : 1;
    const std::int64_t more = recipe.are_labels ? 2 : 3;
    return host_memory(region) +
           sizeof(std::uint32_t) * planes * words_for(region.x) * (region.y + more) * (region.z + more);
}

std::size_t Sweep::host_memory(const Extent& region) {
    return sizeof starts_[0] * (region.y + 2) * (region.z + 2);
}

Kernel Sweep::kernel_of(const Launch& launch, const Recipe& recipe) {
    const KernelStruct tile = kernel_struct<Tile>("Tile");
    if (!recipe.are_labels)
        return frameworks::built_in(launch, "surface/iso.cl", "sweep", {},
                                    {tile, kernel_struct<CubeCase>("CubeCase")});
    return frameworks::mask_kernel(launch, "surface/labels.cl", "sweep", launch.inputs.front().type, {},
                                   {tile, kernel_struct<NetCase>("NetCase")});
}

Sweep::Sweep(const Launch& launch, const Recipe& recipe)
    : launch_(launch),
      kernel_(kernel_of(launch, recipe)),
      tile_{.world = recipe.world,
            .size = to_int3(recipe.size),
            .first = {},
            .own = {},
            .bit_rows = {},
            .words = static_cast<std::int32_t>(words_for(recipe.size.x)),
            .limit = recipe.limit,
            .rest = recipe.rest,
            .smooths = recipe.rounds > 0,
            .keeps_apart = recipe.keeps_apart} {
    for (int i = 0; i < 2; ++i) {
        // There is one cell more than there are voxels, and the last tile has it.
        const bool is_last = launch.region.end()[i + 1] == recipe.size[i + 1];
        tile_.first.at(i) = to_int3(launch.region.start).at(i + 1);
        tile_.own.at(i) = to_int3(launch.region.extent).at(i + 1) + (is_last ? 1 : 0);
        tile_.bit_rows.at(i) = tile_.own.at(i) + (recipe.are_labels ? 1 : 2);
    }
    const std::size_t each_row = launch.target.uses_cpu_schedule() ? 1 : tile_.words;
    const std::size_t counted = rows().end + tile_.own[0] + 1;
    const Buffers none{launch.flags, launch.flags, launch.flags, launch.flags, launch.flags};
    static constexpr std::uint32_t no_ranks_kept = 0;
    if (recipe.are_labels) launch.scratch.write_bytes(&no_ranks_kept, sizeof no_ranks_kept, nullptr).get();
    enqueue(Job::find_bits, {0, each_row * tile_.bit_rows[0] * tile_.bit_rows[1]}, none, {});
    enqueue(Job::count_rows, {0, counted}, none, {});

    starts_.resize(counted);
    launch.scratch.read_bytes(starts_.data(), counted * sizeof starts_[0], nullptr).get();
    std::uint32_t vertices = 0;
    std::uint32_t triangles = 0;
    for (auto& row : starts_) {
        for (int axis = 0; axis < 3; ++axis) row[axis] = std::exchange(vertices, vertices + row[axis]);
        row[3] = std::exchange(triangles, triangles + row[3]);
    }
    launch.scratch.write_bytes(starts_.data(), counted * sizeof starts_[0], nullptr).get();
}

std::vector<Strip> Sweep::strips(const Counts& after) const {
    std::vector<Strip> found;
    const std::size_t across = tile_.own[0] + 1;
    for (std::int64_t z = 0; z < tile_.own[1]; ++z) {
        const Stretch own{z * across, (z + 1) * across - 1};
        const Stretch vertices = vertices_of(own);
        const Stretch triangles = triangles_of(own);
        found.push_back({tile_.first[0],
                         tile_.first[1] + z,
                         {after.vertices + vertices.begin, after.vertices + vertices.end},
                         {after.triangles + triangles.begin, after.triangles + triangles.end},
                         starts_[own.begin][0],
                         starts_[own.end + 1][0]});
    }
    return found;
}

Future<void> Sweep::enqueue(Job job, const Stretch& part, const Buffers& into, const Counts& first) const {
    const Brick& in = launch_.inputs.front();
    return kernel_(grid_for(launch_.target, part.size()), static_cast<int>(job), part.begin, part.size(),
                   in.memory, in.shape, tile_, launch_.scratch, launch_.table, launch_.flags, into.vertices,
                   into.marks, into.triangles, into.labels, into.slots, first.vertices, first.triangles);
}

void Sweep::write(const Stretch& rows, const Buffers& into) const {
    enqueue(Job::write_rows, rows, into, {vertices_of(rows).begin, triangles_of(rows).begin}).get();
}

void Sweep::write(MeshStore& into, const Counts& after, std::size_t bytes) const {
    const Device& device = launch_.target.device;
    const auto bytes_of = [&](const Stretch& part) {
        return 16 * vertices_of(part).size() + 16 * triangles_of(part).size();
    };
    // Each part is one launch, which has to be short.
    const std::size_t most = std::min({bytes, device.info().max_allocation, std::size_t{256} << 20});
    for (Stretch part{0, 1}; part.begin < rows().end; part = {part.end, part.end + 1}) {
        if (bytes_of({part.begin, rows().end}) <= most) part.end = rows().end;
        while (part.end < rows().end && bytes_of({part.begin, part.end + 1}) <= most) ++part.end;
        if (bytes_of(part) == 0) continue;
        const auto staged = [&](auto& column, const Stretch& own, std::size_t first) {
            return Staged(device, column, {first + own.begin, first + own.end}, MapMode::discard);
        };
        const auto vertices = staged(into.vertices, vertices_of(part), after.vertices);
        const auto marks = staged(into.marks, vertices_of(part), after.vertices);
        const auto triangles = staged(into.triangles, triangles_of(part), after.triangles);
        const auto labels = staged(into.labels, triangles_of(part), after.triangles);
        const auto slots = staged(into.slots, triangles_of(part), after.triangles);
        write(part, {vertices.buffer(), marks.buffer(), triangles.buffer(), labels.buffer(), slots.buffer()});
        vertices.put_back();
        triangles.put_back();
        for (const auto* notes : {&marks, &labels, &slots}) notes->put_back();
    }
}

}  // namespace volfilter::surface
