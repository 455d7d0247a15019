#pragma once

#include <set>
#include <vector>

#include "plan/pass.hpp"

namespace volfilter {

/// The volumes that are put aside by choice, by their numbers.
using Cuts = std::set<std::size_t>;

/// What it costs to give a volume to several passes.
enum class Sharing {
    store,      ///< on one machine, it is computed once and put aside
    recompute,  ///< on a cluster, no volume is kept whole
};

/// An action, and the passes that it takes. One at most gives the action its voxels; the others
/// put volumes aside.
struct SplitAction {
    std::size_t action;
    std::vector<Pass> passes{};
};

/// The one place where work is cut into passes, for one machine and for a cluster. A volume is put aside if
/// it is a cut, if passes share it, or if a loop carries it or reads it in every round. Their sources and
/// sinks are left to the caller. Sinks of the graph must have begun.
std::vector<SplitAction> split_into_passes(const Work& work, const Agenda& agenda, Cuts cuts,
                                           Sharing sharing);

}  // namespace volfilter
