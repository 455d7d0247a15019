#pragma once

#include <string>
#include <string_view>

#include "filters/skeletons/common.hpp"

namespace volfilter::skeletons {

Grid voxelwise_grid(const Launch& launch);

/// Enqueues a kernel that includes <skeletons/voxelwise.cl>, with its `Parameters`.
template <class Parameters>
void run_voxelwise(const Launch& launch, std::string_view file, const Parameters& parameters,
                   const std::string& options = {}) {
    const Brick& first = launch.inputs.front();
    const Brick& second = launch.inputs.back();
    built_in(launch, file, "voxelwise", options)(voxelwise_grid(launch), first.memory, first.shape,
                                                 second.memory, second.shape, launch.output->memory,
                                                 launch.output->shape, to_int3(launch.region.start),
                                                 to_int3(launch.region.extent), parameters, launch.flags);
}

}  // namespace volfilter::skeletons
