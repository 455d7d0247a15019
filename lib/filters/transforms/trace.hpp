#pragma once

#include <optional>
#include <vector>

#include "filters/transforms/mapping.hpp"
#include "volfilter/extend/resample.hpp"

namespace volfilter::transforms {

/// Follows the voxels of a grid through transforms. Each is then at linear(index) + rest. The rest is kept
/// small, because a brick needs its input as far around it as that reaches.
class Trace {
public:
    /// `to_point` leads from an index to the coordinates of the first transform.
    Trace(Graph& graph, const VolumeInfo& grid, const Affine& to_point);

    /// From now on it keeps what `turned` needs.
    void keep_slopes() { keeps_slopes_ = true; }
    /// From now on it looks for a linear part within fields, which takes a second reading of those that have
    /// one.
    void keep_rest_small() { seeks_trends_ = true; }

    void through(const Affine& matrix);
    /// Its channels are the components. It is interpolated linearly, and is zero outside.
    void through_field(const Node& field, const Affine& to_index, const std::optional<Bounds>& known = {});
    void through_spline(const Link& spline, const Affine& to_index);

    const Affine& linear() const { return linear_; }
    /// Empty for as long as all was linear.
    const std::optional<frameworks::Displacement>& rest() const { return rest_; }
    /// The points, after one more matrix.
    frameworks::Resampling points(const Affine& matrix) const;
    /// Takes vectors on the grid from where their points are now to where those began. `to_lps` leads from
    /// the present coordinates to those of the vectors.
    Node turned(Node vectors, const Affine& to_lps) const;

private:
    /// A field's or a spline's three components. That along z is null in a plane.
    using Components = std::array<Node, 3>;

    struct Bend {
        /// The matrices since the bend before.
        Affine before;
        Affine to_index;
        /// Along each axis of its grid. Null where there is none.
        std::array<Components, 3> slopes{};
    };

    Node sampled(const Node& volume, const Affine& to_index) const;
    bool lies_within(const Extent& extent, const Affine& to_index) const;
    /// The rest becomes what it is, plus `moves`, less `taken` of the index.
    void add(const Components& moves, const Bounds& bounds, const Affine& taken = {});

    Graph* graph_;
    VolumeInfo grid_;
    Affine linear_;
    std::optional<frameworks::Displacement> rest_;
    bool keeps_slopes_ = false;
    bool seeks_trends_ = false;
    std::vector<Bend> bends_;
    Affine since_bend_;
};

/// One component of a B-spline at `points`, which are indices of its grid; or its slope along an axis of
/// that.
Node spline_at(Graph& graph, const Link& spline, int component, const frameworks::Resampling& points,
               const VolumeInfo& grid, std::optional<int> slope_axis = {});

}  // namespace volfilter::transforms
