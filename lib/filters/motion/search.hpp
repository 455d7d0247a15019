#pragma once

#include <optional>

#include "filters/motion/fitting.hpp"

namespace volfilter::motion {

/// The fit that stands out, and the evidence for the best of those elsewhere.
struct Finding {
    Fit fit;
    double rival;
};

/// Looks far and wide around `start` for a frame that is not where it was expected, or that matches too
/// weakly to be sure. `known` are its fits so far.
///
/// The wrong places that it tries show how well the frames match by chance. It gives nothing unless one place
/// stands out from all others.
std::optional<Finding> search_widely(Pyramid& pyramid, const Levels& levels, const Fitter& fitter,
                                     const Trial& start, std::vector<Fit> known);

}  // namespace volfilter::motion
