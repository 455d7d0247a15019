#pragma once

#include <optional>
#include <string>

#include "volfilter/operand.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Thins each object to the curves in its middle, and keeps objects, tunnels and cavities.
///
/// Layers are peeled from six directions, as often along each axis as its spacing asks for. Only simple
/// voxels go, in subfields. See also `Branches`.
struct Skeletonize {
    /// Side branches that are shorter than this go.
    std::optional<Length> prune{};

    static void declare(Declaration<Skeletonize>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Ends, length, tortuosity and mean radius: a row for each branch of the skeleton. It passes its volume on,
/// and gives a Report: `Pipeline(Branches{}).measure(mask)`.
struct Branches {
    /// What a stored skeleton was made of, which has its radii.
    std::optional<Operand> mask{};
    /// As in `Skeletonize`.
    std::optional<Length> prune{};
    /// Of lengths and radii. If not given, millimetres, or voxels where there is no spacing.
    std::optional<Unit> unit{};
    bool json = false;
    std::optional<std::string> csv{};

    static void declare(Declaration<Branches>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// The diameter of the largest ball that holds each voxel and fits into its object.
///
/// Hildebrand and Ruegsegger, "A new method for the model-independent assessment of thickness in
/// three-dimensional images", 1997. See also `Distance`.
struct Thickness {
    /// Empty means millimetres, or voxels where there is no spacing.
    std::optional<Unit> unit{};

    static void declare(Declaration<Thickness>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
#pragma GCC visibility pop
