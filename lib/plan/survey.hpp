#pragma once

#include <vector>

#include "core/tiling.hpp"
#include "plan/pass.hpp"

namespace volfilter {

/// The most that any brick of a tiling asks of each node.
struct Survey {
    struct Node {
        Extent extent{};
        /// The same in memory, where each component has rows of its own.
        Extent rows{};
        bool wraps = false;
        bool whole_rows = true;
        bool whole_slices = true;
        /// For a sequential source: whether the regions come in its order, and how many rows each one
        /// shares with the one before.
        bool in_order = true;
        std::int64_t overlap_rows = 0;

        /// Whether what was made for this one serves the other too.
        bool covers(const Node& other) const;
    };

    enum class Depth {
        sample,  ///< a few bricks, to compare tilings
        cross,   ///< the three lines of bricks through the middle: exact unless a stage mixes axes
        all,
    };

    Survey(const Pass& pass, const Tiling& bricks, Depth depth);

    /// The largest of the tiling.
    Extent brick;
    std::vector<Node> nodes;
};

}  // namespace volfilter
