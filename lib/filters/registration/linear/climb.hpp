#pragma once

#include <vector>

#include "filters/registration/linear/patches.hpp"

namespace volfilter::registration::linear {

/// A map that may be the answer, and how well it fitted when it was last tried.
struct Attempt {
    Map map;
    Agreement agreement{};
    /// How much better the patches within the outline fit than those of a false fit do, from 0 to 1.
    double inner_gain = 0;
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

/// How many numbers a map of this model has.
inline int freedoms_of(Model model, bool is_flat) {
    const int axes = is_flat ? 2 : 3;
    return model == Model::translation ? axes : axes * (axes + 1) / (model == Model::rigid ? 2 : 1);
}

/// Takes each attempt to the best fit that is near it. All of them share each launch.
///
/// The method is L-BFGS, which starts from the Gauss-Newton matrix. It goes by gradients alone: the metric's
/// value also changes as patches enter and leave the overlap, which says nothing of the fit.
void climb(Patches& patches, const Climb& how, std::vector<Attempt>& attempts, Messages& messages);

}  // namespace volfilter::registration::linear
