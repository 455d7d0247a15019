#pragma once

#include <list>
#include <optional>

#include "plan/planner.hpp"
#include "plan/storekeeper.hpp"

namespace volfilter {

struct PlannedPass {
    Pass pass;
    Plan plan;
    /// What all stores take of the budget while it runs.
    std::size_t stored_bytes = 0;
};

using PlannedPasses = std::list<PlannedPass>;

/// Plans a pass, with copies through stores before and after it where the order of a source or of the sink
/// would cost more than those, or cannot be kept. `resources.memory` includes the stores. Empty if nothing
/// fits.
std::optional<PlannedPasses> plan_with_spills(const Pass& pass, const Resources& resources,
                                              const Storekeeper& stores);

/// The least memory with which that succeeds, if all stores are files; or `impossible`.
std::size_t least_memory_with_spills(const Pass& pass, const Resources& resources);

}  // namespace volfilter
