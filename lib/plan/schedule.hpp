#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <set>

#include "plan/planner.hpp"
#include "stores/store.hpp"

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

    /// Null if it does not belong on that device. Unlike the others, it takes its room at once.
    std::shared_ptr<Store> make_on(const Target& target, const VolumeInfo& info);
    std::shared_ptr<Store> make(const VolumeInfo& info);
    std::shared_ptr<Store> make_file(const VolumeInfo& info) const { return file_store(info, scratch_); }
    /// Its last reader has been given its pass, so later stores may have its room.
    void release(const Store& store);
    std::size_t bytes_in_memory() const { return taken_; }

private:
    std::size_t allowance_;
    std::size_t taken_ = 0;
    std::filesystem::path scratch_;
};

/// Nodes that are stored although only one pass needs them.
using Cuts = std::set<Node>;

/// The cuts after which no pass has more than `span` stages in a row that read a halo. Halos add up along a
/// chain, so a long one, such as the iterations of a filter, would leave no room for the bricks themselves.
Cuts cuts_every(const Graph& graph, int span);

struct SplitPass {
    Pass pass;
    /// The stores as they stand while it runs.
    Storekeeper stores;
};

/// One pass for each action of the graph, and one to store each cut, and each node that several passes would
/// otherwise compute, or read in sequence. The sinks must have begun. `only_target` is the one device that
/// may hold stores, or null.
std::vector<SplitPass> split_into_passes(const Graph& graph, const Cuts& cuts, Storekeeper stores,
                                         const Target* only_target);

/// Plans a pass, with copies through stores before and after it where the order of a source or of the sink
/// would cost more than those, or cannot be kept. `resources.memory` includes the stores. Empty if nothing
/// fits.
std::optional<Schedule> schedule_pass(const Pass& pass, const Resources& resources,
                                      const Storekeeper& stores);

/// The least memory with which `schedule_pass` succeeds, if all stores are files; or `impossible`.
std::size_t least_memory_with_spills(const Pass& pass, const Resources& resources);

}  // namespace volfilter
