#pragma once

#include <vector>

#include "filters/registration/linear/patches.hpp"

namespace volfilter::registration::linear {

/// A map that may be the answer, and how well it fitted when it was last tried.
struct Attempt {
    Map map;
    Agreement agreement{};
};

struct Climb {
    Model model;
    /// An image stays within its plane, z = 0.
    bool is_flat;
    Metric metric;
    int most_rounds;
    /// In voxels of the patches: the length of the first step, and that of a step too short to take.
    double first_step;
    double least_step;
    /// The most that it may stretch one direction against another.
    double most_uneven;
};

/// Takes each attempt to the best fit that is near it. All of them share each launch.
///
/// The method is L-BFGS, which starts from the Gauss-Newton matrix. It goes by gradients alone: the metric's
/// value also changes as patches enter and leave the overlap, which says nothing of the fit.
void climb(Patches& patches, const Climb& how, std::vector<Attempt>& attempts, Messages& messages);

}  // namespace volfilter::registration::linear
