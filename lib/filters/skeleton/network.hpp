#pragma once

#include <functional>
#include <span>

#include "filters/skeleton/course.hpp"
#include "filters/skeleton/pruning.hpp"

namespace volfilter::skeleton {

struct Branch {
    struct End {
        Point point;
        /// From 1, or 0 for none.
        std::uint64_t junction;
    };

    /// The bits of its voxels, as `VoxelSet::label_at` gives them.
    std::uint32_t label;
    bool is_closed;
    std::array<End, 2> ends;
    double length;
    double radius;
};

/// What has made a table less than it seems.
struct Doubts {
    bool has_walls = false;
    bool leaves_mask = false;
};

/// Parts the frame that `skeleton` shows into branches, and measures them in `mask`, which may be null. They
/// come in x-fastest order of their first voxels. It takes `memory` bytes, or the least that it needs.
/// Spurs that measure less than one of `prunings` are first taken off the skeleton.
Doubts find_branches(VoxelSet& skeleton, VoxelSet* mask, const Space& space,
                     std::span<const Pruning> prunings, std::size_t memory, const std::string& scratch,
                     Messages& messages, const std::function<void(const Branch&)>& take);

inline constexpr std::size_t least_network_memory = 6 * Pages::least_memory;

}  // namespace volfilter::skeleton
