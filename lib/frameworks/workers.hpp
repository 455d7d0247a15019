#pragma once

#include "volfilter/extend/stage.hpp"

namespace volfilter::frameworks {

/// The workers of a launch whose kernel builds on kernels/worker.cl, each with scratch memory of its own.
class Workers {
public:
    /// `tile` is the largest that a worker has room for. `least_depth` is the least that is worth its halo.
    Workers(const Target& target, const Extent& extent, const Extent& tile, std::int64_t least_depth,
            std::size_t bytes_each);

    /// For `Stage::scratch`.
    std::size_t scratch() const { return scratch_; }
    Grid grid() const;
    /// No larger than the given tile, and such that the workers have about equal shares. Its width is a
    /// multiple of `block`, if the given one's was.
    Extent even_tile(std::int64_t block) const;

private:
    const Target& target_;
    Extent extent_;
    Extent tile_;
    std::int64_t least_depth_;
    std::int64_t count_;
    std::size_t scratch_;
};

}  // namespace volfilter::frameworks
