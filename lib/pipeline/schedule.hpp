#pragma once

#include <deque>
#include <filesystem>
#include <optional>

#include "pipeline/planner.hpp"
#include "pipeline/store.hpp"

namespace volfilter {

struct PlannedPass {
    Pass pass;
    Plan plan;
};

using Schedule = std::deque<PlannedPass>;

/// Decides where volumes wait between passes: on the device or in host memory while they fit `allowance`
/// together, else in scratch files.
class Storekeeper {
public:
    Storekeeper(std::size_t allowance, std::filesystem::path scratch)
        : allowance_(allowance), scratch_(std::move(scratch)) {}

    /// `target` is the one device that will write and read it, or null.
    std::shared_ptr<Store> make(const VolumeInfo& info, const Target* target);
    std::size_t bytes_in_memory() const { return taken_; }

private:
    std::size_t allowance_;
    std::size_t taken_ = 0;
    std::filesystem::path scratch_;
};

/// One pass for each action of the graph, and one to store each node that several would otherwise compute, or
/// read in sequence. The sinks must have begun.
std::vector<Pass> split_into_passes(const Graph& graph, Storekeeper& stores, const Target* only_target);

/// Plans a pass, with copies through stores before and after it where the order of a source or of the sink
/// would cost more than those, or cannot be kept. `resources.memory` includes the stores. Empty if nothing
/// fits.
std::optional<Schedule> schedule_pass(const Pass& pass, const Resources& resources,
                                      const Storekeeper& stores);

/// The least memory with which `schedule_pass` succeeds, if all stores are files; or `impossible`.
std::size_t least_memory_with_spills(const Pass& pass, const Resources& resources);

}  // namespace volfilter
