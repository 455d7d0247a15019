#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "device/command_log.hpp"
#include "device/small_buffers.hpp"
#include "device/transfer.hpp"
#include "plan/planner.hpp"

namespace volfilter {

/// Runs the stages of a pass on one device, for one brick at a time. Nothing leaves the device in between.
class Engine {
public:
    /// Some voxels on the device, and the cyclic region of their volume that they are.
    struct Placed {
        transfer::Voxels voxels;
        Region region;
    };

    /// Told the share of a brick's work that has just ended. It may throw to stop.
    using Pulse = std::function<void(double share)>;
    using Merge = std::function<void(const Reduction::Partial&)>;

    /// Allocates all that it will need.
    Engine(const Pass& pass, const Target& target, const Placement& placement);

    /// `placed` has an entry for each node; it holds the sources' bricks, and the memory for a result that
    /// has no slot. All commands have ended when this returns, also by an exception.
    void run(std::int64_t frame, const Region& brick, const std::vector<Region>& regions,
             std::vector<std::optional<Placed>> placed, const Pulse& pulse, const Merge& merge);

    /// The flags that the stages have set, by node, and last the reduction's.
    std::vector<std::uint32_t> flags() const;

    const Target& target;
    const Placement& placement;

    /// Held for a brick's whole turn at the device, and at each direction of the bus. Lanes that took
    /// these together would all upload, then all compute, and overlap nothing.
    std::mutex compute_turn;
    std::mutex upload_turn;
    std::mutex download_turn;

private:
    class Trip;
    struct Tables {
        RawBuffer table;
        RawBuffer flags;
    };

    const Pass& pass_;
    std::shared_ptr<detail::CommandLog> log_ = std::make_shared<detail::CommandLog>();
    std::vector<Memory> slots_;
    RawBuffer scratch_;
    transfer::SmallBuffers small_buffers_;
    std::vector<std::optional<Tables>> tables_;  // by node, and last the reduction's
};

}  // namespace volfilter
