#pragma once

#include <optional>

#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// The size of an object: `{50, Unit::vox}` is 50 voxels, and `{20, Unit::mm}` 20 cubic millimetres.
struct ObjectSize {
    double value = 0;
    Unit unit = Unit::vox;
};

/// Some of the index axes.
using Axes = Vec3<bool>;

VOLFILTER_VALUE_TEXT(ObjectSize, "object size");
VOLFILTER_VALUE_TEXT(Axes, "axes");

/// Numbers the objects that non-zero voxels form, from 1, in the order in which they first appear.
struct Label {
    /// Neighbours share a face (6), at least an edge (18), or at least a corner (26).
    int connectivity = 6;
    /// Joins only neighbours of equal value. Known labels are always taken so.
    bool by_value = false;

    static void declare(Declaration<Label>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Sets all but the largest objects to zero.
struct KeepLargest {
    int count = 1;
    /// Empty means 26 for labels and with `by_value`, and otherwise 6.
    std::optional<int> connectivity{};
    /// Joins only neighbours of equal value. Labels are always taken so: known ones, and what looks like
    /// them.
    bool by_value = false;

    static void declare(Declaration<KeepLargest>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Sets the objects that are smaller than `size` to zero. The other members are as in KeepLargest.
struct RemoveSmall {
    ObjectSize size{};
    std::optional<int> connectivity{};
    bool by_value = false;

    static void declare(Declaration<RemoveSmall>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Sets the objects that reach an end of one of `axes` to zero. The other members are as in KeepLargest.
struct ClearBorder {
    Axes axes{true, true, true};
    std::optional<int> connectivity{};
    bool by_value = false;

    static void declare(Declaration<ClearBorder>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// A mask of the non-zero voxels, and of the zeros from which no path of zeros leads to an end of `axes`.
/// Known labels stay labels, and each takes the zeros that it encloses.
struct FillHoles {
    Axes axes{true, true, true};
    /// Of the zeros.
    int connectivity = 6;

    static void declare(Declaration<FillHoles>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
#pragma GCC visibility pop
