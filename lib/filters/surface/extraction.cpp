#include "filters/surface/extraction.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/tiling.hpp"
#include "filters/surface/smoothing.hpp"

namespace volfilter::surface {
namespace {

/// A tile numbers its triangles, up to 12 for each cell, in 32 bits.
constexpr std::int64_t most_tile_cells = 1 << 28;
constexpr std::int64_t least_tile_voxels = 512;

}  // namespace

Extraction::Extraction(const Recipe& recipe, PixelType type, Ends ends)
    : recipe_(recipe), type_(type), ends_(std::move(ends)), tile_(recipe.size) {}

/// A GPU has a brick on both sides of the bus.
bool Extraction::fits(const Extent& tile, const Room& room) const {
    const Region middle{{0, (recipe_.size.y - tile.y) / 2, (recipe_.size.z - tile.z) / 2}, tile};
    const Extent needed = Sweep::needs(recipe_, middle).extent;
    // Part of a file's slice is rounded out to pages at both ends.
    const std::size_t brick =
        voxel_count(needed) * size_of(type_) + (tile.y < recipe_.size.y ? 4096 * needed.z : 0);
    return voxel_count(tile + Extent{2, 2, 2}) <= most_tile_cells &&
           Sweep::scratch(recipe_, tile) + Sweep::host_memory(tile) +
                   (tile == recipe_.size ? 2 : 3) * brick <=
               room.pass &&
           std::max(Sweep::scratch(recipe_, tile), brick) <= room.buffer / 8 * 7;
}

std::size_t Extraction::take_room(const Room& room) {
    if (room.cell) {
        throw ArgumentError(
            "a surface is one piece, so it cannot be distributed; run that step with volfilter on one "
            "machine",
            {"mesh"});
    }
    // Whole slices where they fit, because files are read in that order.
    tile_ = recipe_.size;
    while (!fits(tile_, room) && tile_.z > 1) tile_.z = tile_.z * 4 / 5;
    if (!fits(tile_, room)) tile_ = recipe_.size;
    while (!fits(tile_, room) && voxel_count(tile_) > least_tile_voxels && tile_.y * tile_.z > 1) {
        std::int64_t& longer = tile_.z >= tile_.y ? tile_.z : tile_.y;
        longer = longer * 4 / 5;
    }

    constexpr double most_bytes_for_a_cell = 512;
    const double useful =
        most_bytes_for_a_cell * static_cast<double>(voxel_count(recipe_.size + Extent{1, 1, 1}));
    const auto kept = static_cast<std::size_t>(std::min(static_cast<double>(room.tables), useful));
    // Once the pass is over, its memory is free, but for the half that stores may hold.
    allowance_ = {kept / 4 * 3, std::max(kept / 4, Allowance::least_work),
                  std::max(kept / 4 + room.pass / 2, Allowance::least_work), ends_.scratch};
    return kept;
}

void Extraction::rehearse(const Launch& launch) const {
    Sweep::rehearse(launch, recipe_);
    if (recipe_.rounds > 0) rehearse_smoothing(recipe_, launch.target);
}

Reduction::Partial Extraction::run(const Launch& launch) const {
    const Sweep sweep(launch, recipe_);
    const Counts own{sweep.vertices_of(sweep.rows()).size(), sweep.triangles_of(sweep.rows()).size()};
    Counts after;
    {
        const std::lock_guard lock(found_->mutex);
        if (!found_->target) {
            found_->target = launch.target;
            if (is_one_tile()) found_->store.make_room(recipe_.kind(), own, allowance_, ends_.reports);
            if (!is_one_tile()) found_->store.spool(recipe_.kind(), ends_.scratch);
        }
        after = found_->stored;
        found_->stored = {after.vertices + own.vertices, after.triangles + own.triangles};
        std::ranges::copy(sweep.strips(after), std::back_inserter(found_->strips));
    }
    const bool is_in_place = transfer::works_in_place(launch.target.device.info());
    sweep.write(found_->store, after, allowance_.work_in_pass / (is_in_place ? 1 : 2));
    return {};
}

void Extraction::on_flags(std::uint32_t /*flags*/, Messages& /*messages*/) const {
    throw VolumeError(
        "labels are whole numbers from 0 to 4294967294, and this volume has other values; give "
        "--iso for a surface at one level",
        {.step = "mesh", .remedy = "iso"});
}

MeshStore Extraction::joined(Messages& messages) {
    const std::unique_ptr<Findings> found = std::exchange(found_, std::make_unique<Findings>());
    std::vector<Counts> layers(recipe_.size.z + 2);
    for (const Strip& strip : found->strips) {
        layers[strip.z + 1].vertices += strip.vertices.size();
        layers[strip.z + 1].triangles += strip.triangles.size();
    }
    for (std::size_t z = 1; z < layers.size(); ++z)
        layers[z] = {layers[z - 1].vertices + layers[z].vertices,
                     layers[z - 1].triangles + layers[z].triangles};
    if (layers.back().triangles == 0)
        throw VolumeError("there is no surface, as " + ends_.if_empty, {"mesh"});
    if (layers.back().vertices > UINT32_MAX) {
        throw VolumeError(
            fmt::format("the surface has {} vertices, and a mesh numbers them in 32 bits; smooth, "
                        "crop or resample the volume first",
                        layers.back().vertices),
            {"mesh"});
    }

    MeshStore mesh;
    if (is_one_tile()) {
        mesh = std::move(found->store);
    } else {
        mesh.make_room(recipe_.kind(), layers.back(), allowance_, ends_.reports);
        join_strips(std::move(found->strips), found->store, mesh, messages);
    }
    mesh.layers = std::move(layers);
    return mesh;
}

void Extraction::finish(Messages& messages) {
    const Target target = found_->target.value();
    MeshStore store = joined(messages);
    if (recipe_.rounds > 0) smooth(store, recipe_, target, allowance_, messages);
    if (ends_.file) ends_.file->fill(store, allowance_, messages);
    if (!ends_.reports) return;

    // Graph::give would copy it.
    const std::shared_ptr<const Mesh> mesh = std::make_shared<Mesh>(Mesh{
        std::move(store.vertices.held()), std::move(store.triangles.held()), std::move(store.labels.held())});
    Report report{.step = "mesh",
                  .columns = {},
                  .rows = {},
                  .style = Report::Style::hidden,
                  .name = "mesh",
                  .kind = ResultKind<Mesh>::name,
                  .value = mesh};
    ResultKind<Mesh>::describe(*mesh, report);
    messages.report(report);
}

}  // namespace volfilter::surface
