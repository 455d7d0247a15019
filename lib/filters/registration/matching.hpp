#pragma once

#include <optional>
#include <vector>

#include "filters/registration/linear.hpp"
#include "volfilter/extend/graph.hpp"

namespace volfilter::registration {

/// One of the two volumes, as the solvers are to see it: one frame of a native type.
struct Side {
    Node values;
    /// On the same grid, with 8 bits. It may be null.
    Node mask;
};

struct MatchingWishes {
    Model model;
    Metric metric;
    std::optional<Affine> initial;
    bool wants_inverse;
};

struct Match {
    /// From a fixed point to a moving one, in RAS. A field includes it.
    Affine linear;
    Fit fit;
    /// Of a deformable model: vectors in LPS, on the grids of the fixed side and of the moving one.
    Volume field{};
    Volume inverse_field{};
};

/// Brings both sides whole onto the run's device, and runs the solvers there.
Value<Match> match(Graph& graph, const Side& fixed, const Side& moving, const MatchingWishes& wishes);

}  // namespace volfilter::registration
