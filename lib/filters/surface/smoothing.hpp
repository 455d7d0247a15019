#pragma once

#include "filters/surface/sweep.hpp"

namespace volfilter::surface {

/// Smooths a mesh that was swept for that, and brings its vertices into the world. One that does not fit goes
/// through a scratch file, slab by slab, twice in each round.
void smooth(MeshStore& mesh, const Recipe& recipe, const Target& target, const Allowance& allowance,
            Messages& messages);

void rehearse_smoothing(const Recipe& recipe, const Target& target);

}  // namespace volfilter::surface
