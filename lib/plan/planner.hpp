#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "plan/placement.hpp"

namespace volfilter {

/// What a pass may use.
struct Resources {
    std::vector<Target> targets;
    HostMemory strategy = HostMemory::automatic;
    std::size_t memory = 0;
};

/// How a pass is cut into bricks, and where they go.
struct Plan {
    /// What the stages take, whatever the bricks.
    struct Constants {
        std::size_t table_bytes = 0;
        std::size_t host_bytes = 0;
    };

    /// Whether it will do for a pass that differs from its own in the stages' parameters alone.
    bool serves(const Pass& pass, const std::vector<Target>& targets) const;

    Tiling bricks;
    Survey survey;
    Constants constants;
    /// One for each of the first targets; none for a copy.
    std::vector<Placement> placements{};
    int carriers = 1;  ///< on each device
    std::size_t memory = 0;
    double seconds = 0;
};

inline constexpr std::size_t impossible = std::numeric_limits<std::size_t>::max();

/// The plan that should be fastest. Empty if none fits.
std::optional<Plan> plan_pass(const Pass& pass, const Resources& resources);

/// The least memory with which there is a plan, or `impossible`.
std::size_t least_memory(const Pass& pass, const Resources& resources);

}  // namespace volfilter
