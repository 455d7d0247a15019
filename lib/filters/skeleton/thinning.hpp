#pragma once

#include "filters/skeleton/figures.hpp"

/// The host's side of kernels/skeleton/thinning.cl. A *state* is a volume of its records, with a bit for each
/// voxel.
namespace volfilter::skeleton {

/// The uint32 voxels of a state that hold one `Record` of state.cl. The first is its 32 members.
inline constexpr std::int64_t record_words = 3;

/// The state whose members are all that is not zero.
Node packed(Graph& graph, const Figures& figures);
/// What is left of that once nothing more can be peeled off.
Node thinned(Graph& graph, const Figures& figures, const Node& state);

/// Gives its first input where the state that is its second has members, and zero elsewhere.
class Unpacking : public MapStage {
public:
    double cost(const Target& /*target*/) const override { return 2; }
    bool raises_flags() const override { return false; }
    Extent grain() const override { return {32, 1, 1}; }
    Region needs(std::size_t input, const Region& output) const override;
    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override;
};

}  // namespace volfilter::skeleton
