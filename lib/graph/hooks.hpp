#pragma once

#include <optional>
#include <vector>

#include "volfilter/extend/stage.hpp"

/// What some of the library's own stages offer the planner and the cluster. A stage inherits those that it
/// has.
namespace volfilter {

/// What a filter may take of the memory budget, for work whose size is its own to choose.
struct Room {
    /// For each of its passes, bricks included.
    std::size_t pass = 0;
    /// For the tables that it keeps on the host from pass to pass.
    std::size_t tables = 0;
    /// The most that one buffer may hold, on every device of the run.
    std::size_t buffer = 0;
    /// On a cluster, the blocks that a volume is shared out in. They must then be the filter's cells.
    std::optional<Extent> cell{};
};

/// A reduction or a host stage that is offered room before the run is planned. If no plan fits, it is offered
/// less, and at last none. Results must not depend on it.
class TakesRoom {
public:
    virtual ~TakesRoom() = default;
    /// Returns the host bytes that it will keep all through the run.
    virtual std::size_t take_room(const Room& room) = 0;
};

/// A stage that reads or writes `float64` or 64-bit integers. No other is given them.
class TakesWideVoxels {
public:
    virtual ~TakesWideVoxels() = default;
};

/// A stage whose grain follows `Room::cell`, which may be one voxel. No other grain can run on a cluster.
class TakesAnyCell {
public:
    virtual ~TakesAnyCell() = default;
};

/// A stage that takes one component of its input for each channel of its output.
class PicksComponent {
public:
    virtual ~PicksComponent() = default;
};

inline bool has_grain(const Stage& stage) {
    return voxel_count(stage.grain()) > 1 || dynamic_cast<const TakesAnyCell*>(&stage) != nullptr;
}

/// A reduction whose partial values can be added up on their way between processes.
class AddsPartials {
public:
    virtual ~AddsPartials() = default;
    /// Partial values that are given the same number here have one length, and `add` makes one of two.
    virtual std::int64_t sum_for(std::int64_t time, std::int64_t channel) const = 0;
    virtual void add(std::uint64_t* sum, const Reduction::Partial& partial) const {
        for (const std::uint64_t count : partial) *sum++ += count;
    }
};

/// A reduction that one process of a cluster merges. Each cell of the stages that read it gets its own share.
class HasShares {
public:
    virtual ~HasShares() = default;
    /// May shorten some of one frame's partial values, as long as merging all of them gives the same.
    virtual void condense(std::vector<Reduction::Partial>& partials) const = 0;
    virtual Reduction::Partial share_for(std::int64_t time, std::int64_t channel, const Region& cell) = 0;
    virtual void take_share(std::int64_t time, std::int64_t channel, const Region& cell,
                            const Reduction::Partial& share) = 0;
};

/// A host stage whose every voxel comes from one line of its input, so that bundles of lines can be worked on
/// apart.
class FoldsLines {
public:
    virtual ~FoldsLines() = default;
    /// Of x, y, z, time and channel.
    virtual int line_axis() const = 0;
    /// From now on it takes only the lines of that region of one frame of its result, and keeps what it
    /// knows of them in `state`, which starts empty.
    virtual void narrow_to(const Region& lines, std::vector<std::byte>& state) = 0;
};

/// What `Launch::kernel` throws to the engine when it gives up.
struct NotCompiled : std::exception {};

}  // namespace volfilter
