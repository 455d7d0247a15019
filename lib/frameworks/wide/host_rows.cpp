#include "frameworks/wide/host_rows.hpp"

#include <algorithm>

#include "platform/threads.hpp"

namespace volfilter::frameworks::wide {
namespace {

std::size_t tasks_to_fold(std::size_t words) {
    return std::clamp<std::size_t>(16384 / words, 1, 32);
}

/// The bytes from the first voxel of a region to its last.
RawMapping mapped(const Brick& brick, const Region& region) {
    const Brick::Shape& shape = brick.shape;
    const Index pitch{1, shape.row_pitch, shape.slice_pitch};
    std::int64_t first = 0;
    std::int64_t count = 1;
    for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t index = region.start[axis] - shape.origin.at(axis);
        first += (index < 0 ? index + shape.volume_extent.at(axis) : index) * pitch[axis];
        count += (region.extent[axis] - 1) * pitch[axis];
    }
    const auto size = static_cast<std::int64_t>(size_of(brick.type));
    return {brick.memory, MapMode::read, {{first * size, 0, 0}, {count * size, 1, 1}}};
}

}  // namespace

void share_rows(const Launch& launch, std::size_t most_tasks,
                const std::function<void(std::size_t, const HostRow&)>& take) {
    const Region& region = launch.region;
    std::vector<RawMapping> mappings;
    mappings.reserve(launch.inputs.size());
    for (const Brick& brick : launch.inputs) mappings.push_back(mapped(brick, region));
    const std::int64_t rows = region.extent.y * region.extent.z;
    const std::int64_t tasks = std::clamp<std::int64_t>(
        voxel_count(region.extent) >> 16, 1, std::min(rows, static_cast<std::int64_t>(most_tasks)));
    parallel_for(tasks, [&](std::int64_t task) {
        std::vector<const std::byte*> inputs(mappings.size());
        for (std::int64_t row = rows * task / tasks; row < rows * (task + 1) / tasks; ++row) {
            const Index at{0, row % region.extent.y, row / region.extent.y};
            for (std::size_t i = 0; i < inputs.size(); ++i) {
                const Brick& brick = launch.inputs[i];
                inputs[i] =
                    mappings[i].span().data +
                    (at.y * brick.shape.row_pitch + at.z * brick.shape.slice_pitch) * size_of(brick.type);
            }
            take(task, {region.start + at, region.extent.x, inputs});
        }
    });
    for (RawMapping& mapping : mappings) mapping.unmap();
}

std::size_t memory_to_fold(std::size_t words) {
    return sizeof(std::uint64_t) * words * (tasks_to_fold(words) + 1);
}

Reduction::Partial fold_rows(const Launch& launch, std::size_t words, const RowFolder& take,
                             const std::function<void(std::uint64_t*, const Reduction::Partial&)>& add) {
    std::vector<Reduction::Partial> parts(tasks_to_fold(words));
    share_rows(launch, parts.size(), [&](std::size_t task, const HostRow& row) {
        parts[task].resize(words);
        take(parts[task].data(), row);
    });
    Reduction::Partial total(words);
    for (const Reduction::Partial& part : parts) {
        if (add && !part.empty()) add(total.data(), part);
        if (!add) std::transform(part.begin(), part.end(), total.begin(), total.begin(), std::plus());
    }
    return total;
}

}  // namespace volfilter::frameworks::wide
