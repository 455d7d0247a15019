#include "plan/estimate.hpp"

#include <algorithm>

namespace volfilter {
namespace {

// Bytes per second.
constexpr double memory_speed = 8e9;
constexpr double bus_speed = 40e9;
constexpr double file_speed = 2e9;
constexpr double codec_speed = 4e8;
/// Ten times the true speed, since later runs find the memory pinned already.
constexpr double pinning_speed = 25e9;

/// Seconds until all threads take part in a copy between an array and pinned memory.
constexpr double staging_start = 7e-4;

/// Bytes that could have moved in the time that one more run of them costs: a system call, or a DMA row.
constexpr double file_run_bytes = 4000;
constexpr double memory_run_bytes = 256;

/// The bytes of a box, plus a charge for each unbroken run of them in `volume`.
double charged_bytes(const Extent& box, const Extent& volume, PixelType type, double per_run) {
    const std::int64_t runs = box.x < volume.x ? box.y * box.z : box.y < volume.y ? box.z : 1;
    return static_cast<double>(voxel_count(box) * size_of(type)) + per_run * static_cast<double>(runs);
}

/// The time that a source or sink takes to copy `box`, of which `fresh` is not halo.
double end_seconds(const Layout& layout, Extent box, const Extent& fresh, const Extent& volume,
                   PixelType type) {
    if (layout.access == Access::sequential) return charged_bytes(fresh, volume, type, 0) / codec_speed;
    if (layout.access == Access::chunked) {
        for (int axis = 0; axis < 3; ++axis) {
            const std::int64_t chunk = layout.chunk[axis];
            const bool aligned = box[axis] == fresh[axis] && box[axis] % chunk == 0;
            if (!aligned) box[axis] = std::min(box[axis] + chunk - 1, volume[axis]);
        }
        return charged_bytes(box, volume, type, 0) / codec_speed;
    }
    return layout.is_in_memory() ? charged_bytes(box, volume, type, memory_run_bytes) / memory_speed
                                 : charged_bytes(box, volume, type, file_run_bytes) / file_speed;
}

/// Kernels work on whole vectors and tiles, so short rows waste some of each.
double padded_voxels(const Extent& extent) {
    return static_cast<double>((extent.x + 32) * extent.y * extent.z);
}

}  // namespace

double seconds_per_voxel(const Stage& stage, const Target& target) {
    const DeviceInfo& device = target.device.info();
    double per_cycle = device.shares_host_memory ? 8 : 32;
    if (device.kind == DeviceKind::cpu) {
        // A CPU emulates samplers, and runs the GPU's schedule one work-item at a time.
        per_cycle = always_reads_textures(stage, target) ? 0.25 : device.vector_bytes / 4.0;
    }
    return stage.cost(target) / (per_cycle * device.compute_units * std::max(device.clock_mhz, 500) * 1e6);
}

double Phases::longest() const {
    return std::max({read, upload, compute + crowding * (read + write), download, write});
}

int Phases::useful_carriers() const {
    const auto phases = {read, upload, compute, download, write};
    return static_cast<int>(
        std::count_if(phases.begin(), phases.end(), [](double seconds) { return seconds > 0; }));
}

Phases estimate_phases(const Pass& pass, const Survey& survey, const Extent& brick, const Target* target,
                       const Placement* placement) {
    Phases phases;
    if (target != nullptr && target->device.info().kind == DeviceKind::cpu)
        phases.crowding = 1.0 / std::max(target->device.info().compute_units, 1);
    const bool over_bus = target != nullptr && !target->device.info().shares_host_memory;
    const auto bus_seconds = [&](const Extent& box, const Extent& volume, PixelType type) {
        return over_bus ? charged_bytes(box, volume, type, memory_run_bytes) / bus_speed : 0;
    };

    for (std::size_t i = 0; i < pass.nodes.size(); ++i) {
        const Pass::Node& node = pass.nodes[i];
        if (node.stage) {
            // Part of a stage's work grows with what it reads, and part with what it writes.
            const double voxels = (padded_voxels(survey.nodes[i].extent) +
                                   padded_voxels(survey.nodes[node.inputs.front()].extent)) /
                                  2;
            phases.compute += voxels * seconds_per_voxel(*node.stage, *target);
            continue;
        }
        const Feed feed = placement != nullptr ? placement->nodes[i].feed : Feed::lent;
        if (feed == Feed::resident) continue;
        const VolumeInfo info{node.rows_of(node.info.extent), node.info.type};
        const Extent& box = survey.nodes[i].rows;
        phases.upload += bus_seconds(box, feed == Feed::direct ? info.extent : box, info.type);
        if (feed == Feed::direct || (feed == Feed::in_place && node.layout.lending != Lending::mapped))
            continue;
        phases.read += end_seconds(node.layout, box, node.rows_of(brick), info.extent, info.type) /
                       (feed == Feed::in_place ? 4 : 1);
        if (feed == Feed::staged && node.layout.is_in_memory()) phases.read += staging_start;
    }

    if (pass.reduction) {
        phases.compute += padded_voxels(brick) * seconds_per_voxel(*pass.reduction, *target) +
                          static_cast<double>(pass.reduction->host_memory()) / memory_speed;
        return phases;
    }
    const Drain drain = placement != nullptr ? placement->drain : Drain::shared;
    const PixelType type = pass.result_info().type;
    const Extent rows = pass.result().rows_of(brick);
    const Extent all = pass.result().rows_of(pass.sink_region().extent);
    if (drain == Drain::staged || drain == Drain::direct) {
        phases.download = bus_seconds(rows, drain == Drain::direct ? all : rows, type);
    }
    if (drain == Drain::staged || drain == Drain::shared) {
        phases.write = end_seconds(pass.sink_layout, rows, rows, all, type);
        if (drain == Drain::staged && pass.sink_layout.is_in_memory()) phases.write += staging_start;
    }
    return phases;
}

double least_copy_seconds(const Pass& copy) {
    return static_cast<double>(copy.sink_info().bytes()) / memory_speed;
}

double allocation_seconds(std::size_t host_bytes, std::size_t pinned_bytes) {
    return static_cast<double>(host_bytes - std::min(host_bytes, pinned_bytes)) / memory_speed +
           static_cast<double>(pinned_bytes) / pinning_speed;
}

}  // namespace volfilter
