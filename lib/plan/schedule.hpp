#pragma once

#include <string>
#include <vector>

#include "plan/spills.hpp"

namespace volfilter {

/// All passes of a run, planned.
struct Schedule {
    /// An action, and the passes that come before it is concluded.
    struct Task {
        std::size_t action;
        PlannedPasses passes{};
        /// At the end of a loop over a volume: what its body reads, and what it writes.
        std::shared_ptr<Store> state{};
        std::shared_ptr<Store> next{};
    };

    std::vector<Task> tasks;
    /// What the filters were offered, and what they have kept of it.
    Room room{};
    std::size_t kept_bytes = 0;
    /// The budget, less what is held all through the run.
    std::size_t memory = 0;
    /// The volumes that an evaluation leaves to the steps after it, by their numbers.
    std::map<std::size_t, std::shared_ptr<Store>> left{};
};

double seconds_of(const PlannedPasses& passes);

/// The schedule for `goal` or, if there is none, for the run's products, whose sinks must have begun.
/// `resources.memory` is the whole budget. Throws, with the reason and the remedy, if nothing fits.
Schedule schedule_for(const Work& work, const AnyValue& goal, const Resources& resources);

/// Returns what they keep of it.
std::size_t offer_room(const std::vector<TakesRoom*>& takers, const Room& room);

/// Says why nothing could be planned for a pass that needs at least `least` bytes, or `impossible`.
[[noreturn]] void refuse_pass(const Pass& pass, const Resources& resources, std::size_t least);

}  // namespace volfilter
