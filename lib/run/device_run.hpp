#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "device/command_log.hpp"
#include "device/memory/small_buffers.hpp"
#include "device/transfer.hpp"
#include "plan/planner.hpp"
#include "run/slivers.hpp"

namespace volfilter {

/// Runs the stages of a pass on one device, for one brick at a time. Nothing leaves the device in between.
class DeviceRun {
public:
    /// Some voxels on the device, and the cyclic region of their volume that they are.
    struct Placed {
        transfer::Voxels voxels;
        Region region;
    };

    /// Told the share of a brick's work that has just ended. It may throw to stop.
    using Pulse = std::function<void(double share)>;
    using Merge = std::function<void(const Reduction::Partial&)>;

    /// Allocates all that it will need, and loads the tables. Only a stand-in takes more, up to `spare`
    /// bytes.
    DeviceRun(const Pass& pass, const Target& target, const Placement& placement, std::size_t spare);

    /// Before each further run of the pass, whose stages or values may be others by then.
    void reload();

    /// `placed` has an entry for each node; it holds the sources' bricks, and the memory for a result that
    /// has no slot. All commands have ended when this returns, also by an exception. `flags`, unless it is
    /// null, gets those of `take_flags`, with no wait of their own.
    void run(std::int64_t frame, const Region& brick, const std::vector<Region>& regions,
             std::vector<std::optional<Placed>> placed, const Pulse& pulse, const Merge& merge,
             std::vector<std::uint32_t>* flags);

    /// The flags that the stages have raised since the last call, by node, and last the reduction's.
    std::vector<std::uint32_t> take_flags();

    const Target& target;
    const Placement& placement;

    /// Held for a brick's whole turn at the device, and at each direction of the bus. Carriers that took
    /// these together would all upload, then all compute, and overlap nothing.
    std::mutex compute_turn;
    std::mutex upload_turn;
    std::mutex download_turn;

private:
    class BrickRun;
    struct Tables {
        RawBuffer table;
        RawBuffer flags;
        /// Those of a small table, so that it is not sent twice.
        std::vector<std::byte> contents;
    };

    bool has_flags() const;
    const Stage* stage_of(std::size_t node) const;
    void load(std::size_t place, const Stage& stage);

    const Pass& pass_;
    std::size_t spare_;
    std::shared_ptr<detail::CommandLog> log_ = std::make_shared<detail::CommandLog>();
    std::vector<Memory> slots_;
    RawBuffer scratch_;
    transfer::SmallBuffers small_buffers_;
    std::vector<Tables> tables_;          // one for each stage, which the iterations of a filter share
    std::vector<RawBuffer> raised_;       // flags that have been taken, and are cleared before the next brick
    std::vector<std::size_t> tables_of_;  // by node, and last the reduction's
    std::vector<Slivers> slivers_;        // likewise
};

}  // namespace volfilter
