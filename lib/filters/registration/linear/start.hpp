#pragma once

#include "filters/registration/linear/climb.hpp"
#include "filters/registration/linear/levels.hpp"

namespace volfilter::registration::linear {

/// The level at which `best_start` judges.
inline constexpr int judging_level = 2;

struct Start {
    Attempt attempt;
    /// The fit is weak, or rests on few patches, and others that lie far from it are about as good.
    bool is_doubtful = false;
};

/// Tries many maps at the coarsest level, and takes the best of them on through the next two. If no map
/// stands out, or only the outlines agree, it searches by the inside alone, and then tries ten times as many.
/// Where several fit about as well, as for a symmetric object, it gives the one that moves least. Unless it
/// `searches`, it only climbs from where the scans lie.
Start best_start(const Target& target, Levels& levels, const Subject& own, const Subject& other, Model model,
                 bool searches, Messages& messages);

}  // namespace volfilter::registration::linear
