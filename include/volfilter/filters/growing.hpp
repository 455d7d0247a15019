#pragma once

#include "volfilter/operand.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Grey-scale reconstruction (Vincent, 1993): the marker's values spread from neighbour to neighbour, but
/// never above the input. Of a mask, it keeps the objects that the marker touches.
struct Reconstruct {
    Operand marker{};
    /// Low values spread instead, and never below the input.
    bool erode = false;
    /// 6, 18 or 26.
    int connectivity = 6;

    static void declare(Declaration<Reconstruct>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
#pragma GCC visibility pop
