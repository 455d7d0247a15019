#pragma once

#include "graph/work.hpp"

namespace volfilter {

/// Ends that a run can be planned for as it would be for such textures. They have no voxels to run on.
std::shared_ptr<Source> source_like_a_texture(const Device& device, const VolumeInfo& info);
std::shared_ptr<Sink> sink_like_a_texture(const Device& device, const VolumeInfo& info);

struct DeviceChoice {
    std::vector<Device> devices;
    /// Keeps mappings off the ends, and their texels as they are, so it must live as long as the run.
    std::vector<std::shared_ptr<void>> held{};
};

/// Checks the caller's buffers and textures among the ends of a graph, and waits for earlier commands on
/// them. Returns the options' devices or, where none was chosen, that of these ends.
DeviceChoice join_device_ends(const Work& work, const RunOptions& options);

}  // namespace volfilter
