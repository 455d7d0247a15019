#pragma once

#include "frameworks/footprint.hpp"

namespace volfilter {

/// The greatest or the least value around each voxel, whatever the values mean.
struct Extreme {
    frameworks::Footprint footprint;
    Border border = Border::nearest;
    double fill = 0;

    Node greatest(Graph& graph, const Node& input) const { return find(graph, input, false); }
    Node least(Graph& graph, const Node& input) const { return find(graph, input, true); }

private:
    Node find(Graph& graph, const Node& input, bool is_least) const;
};

}  // namespace volfilter
