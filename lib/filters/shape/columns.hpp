#pragma once

#include "filters/measurement/by_label.hpp"

/// Columns for the tables of `label-stats` and `compare`, each kind from a pass of its own. Labels are of a
/// native type.
namespace volfilter::shape {

/// The names of the columns of `shapes_of`.
std::vector<std::string> shape_columns(Unit unit);
/// `groups` are frames, which the labels serve. Lengths are in the unit of `affine`.
Value<LabelColumns> shapes_of(Graph& graph, const Selection& groups, const Node& labels,
                              const Affine& affine);

/// Of the values within each label. `groups` are frames, and its input is one of the two volumes.
Value<LabelColumns> percentiles_by_label(Graph& graph, const Selection& groups, const Node& labels,
                                         const Node& values, std::vector<double> percents);

/// The names of the columns of `surface_distances`.
std::vector<std::string> surface_columns();
/// Between each label in the input of `groups`, whose mask is not read, and that label in the reference.
Value<LabelColumns> surface_distances(Graph& graph, const Selection& groups, const Node& reference,
                                      const Geometry& geometry, const std::optional<Length>& tolerance,
                                      std::optional<Unit> shown);

}  // namespace volfilter::shape
