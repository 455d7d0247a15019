#pragma once

#include <vector>

#include "filters/skeleton/pruning.hpp"

namespace volfilter::skeleton {

/// A skeleton, with what it was made of.
struct Skeleton {
    /// Thins a volume or, if that has just come from `skeletonize`, goes back to what that knew.
    static Skeleton of(Graph& graph, const Node& input, const std::optional<Length>& prune);

    Figures figures;
    /// The states of the figures as they are, and thinned but not yet pruned.
    Node whole;
    Node thin;
    std::vector<Pruning> prunings;
};

}  // namespace volfilter::skeleton
