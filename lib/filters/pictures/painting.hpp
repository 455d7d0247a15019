#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "volfilter/extend/graph.hpp"
#include "volfilter/filters/pictures.hpp"

namespace volfilter::pictures {

/// The colours of 256 even levels, each `packed`.
using Ramp = std::array<std::uint32_t, 256>;

/// Not for `automatic` or `labels`.
const Ramp& ramp_of(Colormap::Name name);
Ramp ramp_up_to(const Meaning::Colour& colour);

/// The values that get the first and the last colour. They are finite, and `low` is below `high`.
struct Levels {
    double low = 0;
    double high = 1;
};

/// From any two values. A flat picture gets the last colour if its value is above zero, and else the first.
Levels usable_levels(double low, double high);

/// How values become colours. Each channel has a ramp and levels, and their colours add up.
struct Shading {
    /// Null for black.
    Node values{};
    std::vector<Ramp> ramps{};
    Value<std::vector<Levels>> levels{};
};

/// Labels on the same grid, and how they are drawn over the values.
struct Marking {
    /// Null for none.
    Node labels{};
    double opacity = 1;
    bool outline = false;
};

/// What `colormap` makes of a volume, with any name but `labels`.
Shading shading_of(Graph& graph, const Node& input, const Colormap& map);

/// Labels from any grid, in one channel on the grid of `picture`.
Node labels_on(Graph& graph, const Node& labels, const VolumeInfo& picture);

/// Colours of 8 bits, on the grid and at the time points of `like`.
Node paint(Graph& graph, const VolumeInfo& like, const Shading& shading, const Marking& marking = {});

}  // namespace volfilter::pictures
