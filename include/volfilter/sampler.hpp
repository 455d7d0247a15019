#pragma once

#pragma GCC visibility push(default)
namespace volfilter {

/// How `vf_sample` reads a texture between and beyond its voxels. Only what OpenCL allows can be written:
/// there is no way to ask for repetition with voxel coordinates. Integer positions need no sampler at all;
/// they go to `vf_read`.
class Sampler {
public:
    enum class Filter { nearest, linear };
    /// What lies outside, for coordinates in voxels...
    enum class Edge { nearest, zero };
    /// ...and for normalised ones.
    enum class NormalizedEdge { nearest, zero, wrap, reflect };

    /// The centre of voxel i is at i + 0.5.
    static constexpr Sampler in_voxels(Filter filter, Edge edge = Edge::nearest) {
        return {false, filter, edge == Edge::zero ? NormalizedEdge::zero : NormalizedEdge::nearest};
    }
    /// The texture spans 0 to 1.
    static constexpr Sampler normalized(Filter filter, NormalizedEdge edge = NormalizedEdge::nearest) {
        return {true, filter, edge};
    }

    constexpr bool is_normalized() const { return normalized_; }
    constexpr Filter filter() const { return filter_; }
    constexpr NormalizedEdge edge() const { return edge_; }

private:
    constexpr Sampler(bool normalized, Filter filter, NormalizedEdge edge)
        : normalized_(normalized), filter_(filter), edge_(edge) {}

    bool normalized_;
    Filter filter_;
    NormalizedEdge edge_;
};

}  // namespace volfilter
#pragma GCC visibility pop
