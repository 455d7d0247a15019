#pragma once

#include <filesystem>
#include <map>

#include "plan/split.hpp"

namespace volfilter {

/// The rows of a volume, as a store holds them.
VolumeInfo stored_info(const NodeData& node);

/// Decides where volumes wait between passes: on the device or in host memory while they fit `allowance`
/// together, else in scratch files.
class Storekeeper {
public:
    Storekeeper(std::size_t allowance, std::filesystem::path scratch)
        : allowance_(allowance), scratch_(std::move(scratch)) {}

    /// That many in one kind of place. None if they do not belong on that device; unlike the others, they
    /// take their room at once.
    std::vector<std::shared_ptr<Store>> make_on(const Target& target, const VolumeInfo& info,
                                                std::size_t count);
    std::vector<std::shared_ptr<Store>> make(const VolumeInfo& info, std::size_t count = 1);
    /// Its last reader has been given its pass, so later stores may have its room.
    void release(const Store& store);
    std::size_t bytes_in_memory() const { return taken_; }

private:
    std::size_t allowance_;
    std::size_t taken_ = 0;
    std::filesystem::path scratch_;
};

/// The stores of a schedule.
struct Housing {
    /// By the numbers of their volumes.
    std::map<std::size_t, std::shared_ptr<Store>> stores;
    /// As they stand while each pass runs, in the order of the passes.
    std::vector<Storekeeper> meanwhile;
};

/// Gives the passes their stores. Each takes its room from the pass that writes it until the last that reads
/// it, or the end of that one's loop. `only_target` is the one device that may hold stores, or null.
Housing house(const Work& work, std::vector<SplitAction>& split, Storekeeper keeper,
              const Target* only_target);

}  // namespace volfilter
