#pragma once

#include "volfilter/operand.hpp"

namespace volfilter {

/// Changes the type, rounding to nearest and saturating.
struct Cast {
    PixelType type = PixelType::float32;

    static void declare(Declaration<Cast>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Takes a number, or a volume on the same grid, from each voxel. Gives float32.
struct Subtract {
    Operand operand{};

    static void declare(Declaration<Subtract>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
