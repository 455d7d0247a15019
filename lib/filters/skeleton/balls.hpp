#pragma once

#include "volfilter/extend/stage.hpp"

namespace volfilter::skeleton {

/// The balls around the voxels of a *cell*, a box of distances, in the tree of ball_tree.cl.
class Balls {
public:
    static constexpr int most_levels = 12;
    static constexpr std::int64_t longest_side = 4 << most_levels;

    /// For cells of up to that extent. `spacing` is in the unit of the distances.
    Balls(const Target& target, const Extent& cell, const Vec3<double>& spacing);

    /// Has the kernels compiled meanwhile.
    static void prepare(const Target& target);
    /// On the device, without the distances.
    static std::size_t bytes_for(const Extent& cell);

    /// `distances` are packed, and stay as they are while it is used.
    void build(const RawBuffer& distances, const Region& source);
    /// Raises each diameter of a cell to that of the largest ball that holds the voxel. For the source's own
    /// cell, which comes first, the diameters are written anew.
    void cover(const RawBuffer& diameters, const Region& cell, Messages& messages) const;

private:
    /// `Tree` in ball_tree.cl.
    struct Tree {
        Int3 extent;
        std::array<float, 3> spacing;
        std::int32_t top;
        std::array<std::int32_t, most_levels + 1> first_family;
    };

    static Tree tree_over(const Extent& cell);
    static KernelSource source_for(const Target& target);
    Grid grid_for(std::int64_t items) const;

    Target target_;
    Kernel build_level_;
    Kernel cover_;
    RawBuffer families_;
    Vec3<double> spacing_;
    Tree tree_{};
    Region source_;
    std::optional<RawBuffer> distances_;
};

}  // namespace volfilter::skeleton
