#pragma once

#include "graph/work.hpp"

namespace volfilter {

struct DeviceChoice {
    std::vector<Device> devices;
    Path path;
};

/// Checks the caller's buffers and textures among the ends of a graph, and waits for earlier commands on
/// them. Returns the options' devices and path or, where none was chosen, those that suit these ends.
DeviceChoice join_device_ends(const Work& work, const RunOptions& options);

}  // namespace volfilter
