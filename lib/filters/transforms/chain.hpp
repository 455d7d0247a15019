#pragma once

#include <optional>
#include <vector>

#include "filters/geometry/sampling.hpp"
#include "filters/transforms/trace.hpp"

namespace volfilter::transforms {

/// The coordinates that a transform's numbers are in.
enum class World {
    ras,
    lps,
    itk,  ///< LPS, but where ITK places each volume
    fsl,
};

/// From an index of the volume to its point.
Affine to_point(World world, const VolumeInfo& volume);

/// Whether it is one slice at right angles to the world's z, as ITK takes every image to be.
bool is_axial_image(const VolumeInfo& volume);

/// Transforms that a point of a result goes through in turn, on its way to the input.
class Chain {
public:
    /// Looks up names, and opens fields. `convention` is that of the members that state none.
    Chain(Graph& graph, std::vector<Transform::Matrix> members,
          const std::optional<Transform::Convention>& convention = {}, bool inverse = false);

    /// The input's description on the grid of `like`, or else of the first member, or else on its own.
    VolumeInfo result_for(const VolumeInfo& input, const std::optional<Operand>& like = {}) const;
    /// Samples the input once, and tells the engine how its meaning moves.
    Node sample(const Node& input, const grids::Wishes& wishes, const VolumeInfo& result) const;
    /// From a point of `fixed` to one of `moving`, in RAS millimetres. Throws unless all members are linear.
    Affine linear_between(const VolumeInfo& fixed, const VolumeInfo& moving) const;

    /// The voxels of `grid`, before any member.
    Trace start(const VolumeInfo& grid) const;
    /// Takes them through all members, into `last_world`.
    void follow(Trace& trace) const;
    World first_world() const { return members_.front().world; }
    World last_world() const { return members_.back().world; }

private:
    struct Member {
        Transform::Matrix transform;
        World world;
        Node field{};
        /// The volumes that it leads from and to, where they are known.
        std::optional<VolumeInfo> from{};
        std::optional<VolumeInfo> to{};
    };

    Member member_of(const Transform::Matrix& transform,
                     const std::optional<Transform::Convention>& convention) const;
    Affine to_index_of(const VolumeInfo& input, const VolumeInfo& result) const;

    Graph* graph_;
    std::vector<Member> members_;
};

/// Throws unless it has the channels of a displacement field. Errors begin with the step's name.
void require_field(const Graph& graph, const VolumeInfo& field);

}  // namespace volfilter::transforms
