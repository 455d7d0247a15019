#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "volfilter/pipeline.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Where a mesh is written: a name that ends in .stl, .ply, .obj, .vtp or .glb.
struct MeshFile {
    MeshFile(std::string path = {}) : path(std::move(path)) {}
    MeshFile(const char* path) : path(path) {}

    std::string path;
    /// Leaves out the names and the colours that the volume has for its labels.
    bool strips_metadata = false;
};

/// Closed, manifold surfaces in the world, which face outward. The volume passes on unchanged.
///
///     Mesh bone = Surface{300}.extract(ct);
///     Mesh organs = Surface{}.extract(labels);
///
/// An iso-surface has the vertices of marching cubes (Lorensen and Cline 1987). Labels get a surface net
/// (Gibson 1998), in which neighbours share their walls.
struct Surface {
    /// Values at or above it are inside. Without one, each label gets a surface.
    std::optional<double> iso{};
    /// Rounds of a smoothing that keeps volumes. If not given, 6 for labels and none for an iso-surface.
    std::optional<int> smooth{};
    std::optional<MeshFile> file{};

    /// These throw VolumeError if there is no surface. The mesh does not count against the memory budget.
    Mesh extract(const std::shared_ptr<Source>& source, const RunOptions& options = {}) const;
    Mesh extract(const Volume& volume, const RunOptions& options = {}) const {
        return extract(as_source(volume), options);
    }
    Mesh extract(const Texture& texture, const RunOptions& options = {}) const;

    static void declare(Declaration<Surface>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_VALUE_TEXT(MeshFile, "file");

}  // namespace volfilter
#pragma GCC visibility pop
