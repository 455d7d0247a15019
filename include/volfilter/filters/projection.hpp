#pragma once

#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// One value for each line along an axis: `Project{Project::Axis::t, Project::Mode::mean}`. NaN is skipped.
struct Project {
    /// `t` runs over the time points, and `c` over the channels.
    enum class Axis { x, y, z, t, c };
    enum class Mode { max, min, mean, sum, std };

    Axis axis = Axis::z;
    Mode mode = Mode::max;

    static void declare(Declaration<Project>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_CHOICE_TEXT(Project::Axis, "x|y|z|t|c");
VOLFILTER_CHOICE_TEXT(Project::Mode, "max|min|mean|sum|std");

}  // namespace volfilter
#pragma GCC visibility pop
