#pragma once

#include "volfilter/extend/graph.hpp"

/// An RGBA texture holds all channels of a voxel in four bytes. The engine moves those as one `uint32`, and a
/// stage at either end of the graph takes them apart, or puts them together.
namespace volfilter {

/// An end of a run that is such a texture.
class PackedColours {
public:
    virtual ~PackedColours() = default;
    virtual std::shared_ptr<Source> texel_source() const = 0;
    virtual std::shared_ptr<Sink> texel_sink() const = 0;
};

// Those stages take a framework, so these are defined in frameworks/components.cpp.

/// Throws unless the volume is colour of 8 bits. With three channels it is opaque.
Node packed_colours(Graph& graph, const Node& colours);
Node unpacked_colours(Graph& graph, const Node& texels, const VolumeInfo& colours);

}  // namespace volfilter
