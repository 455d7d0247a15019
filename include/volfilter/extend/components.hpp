#pragma once

#include "volfilter/extend/graph.hpp"

/// Files and arrays hold a vector or a colour as channels, which stages take one at a time. As components,
/// one launch sees all of them.
#pragma GCC visibility push(default)
namespace volfilter::frameworks {

inline constexpr int max_components = 16;

/// One channel, whose voxels have a component for each channel of the input.
Node as_components(Graph& graph, const Node& channels);
/// The same for volumes of one extent and type, with any number of channels.
Node as_components(Graph& graph, const std::vector<Node>& volumes);
/// The other way. The input has one channel.
Node as_channels(Graph& graph, const Node& components);

}  // namespace volfilter::frameworks
#pragma GCC visibility pop
