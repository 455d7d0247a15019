#pragma once

#include <optional>

#include "filters/registration/matching.hpp"

namespace volfilter::registration {

struct Sides {
    Side fixed;
    Side moving;
};

/// What the solvers see of two volumes: the mean over time points and channels, at the step's resolution,
/// with each mask on its volume's grid. Throws if the two cannot be registered.
Sides sides_of(Graph& graph, const Register& step, const Node& fixed, const Node& moving);

}  // namespace volfilter::registration
