#pragma once

#include <optional>
#include <string_view>

#include "core/affine.hpp"
#include "volfilter/operand.hpp"

/// What the steps that work in the world share.
namespace volfilter::grids {

inline constexpr Affine identity = Geometry{}.affine;

/// Throws if `volume`, which the message calls `name`, does not say where it lies.
void require_placed(const VolumeInfo& volume, std::string_view name);

/// The input's description, on the grid of `like` if there is one. Its frame of reference is that of `like`,
/// or none.
VolumeInfo result_like(Graph& graph, const VolumeInfo& input, const std::optional<Operand>& like);

/// The same for a grid that is known already.
VolumeInfo on_grid(const VolumeInfo& input, const VolumeInfo& grid);

/// Tells the engine that the result shows at each index what the input has at `to_input` of it. If that is
/// empty, no matrix says how the contents move.
void note_motion(Graph& graph, const VolumeInfo& input, const VolumeInfo& result,
                 const std::optional<Affine>& to_input);
/// The same for contents that move on the input's own grid, and so into no known frame of reference.
void note_motion(Graph& graph, const VolumeInfo& input, const Affine& to_input);

/// From RAS millimetres to an index. Throws if the axes span no volume.
Affine world_to_index(const Geometry& geometry);

/// `linear`, whose last column is not used, about a point that stays where it is.
Affine about(const Vec3<double>& centre, Affine linear);

/// The rotation that a quaternion of length 1 stands for.
Affine rotation_of(double x, double y, double z, double w);

/// Where a reference or a field lies. A --spacing that is meant for the input does not move one that has its
/// own.
Geometry own_geometry(const Graph& graph, const Node& node);

/// Programs that place some NIfTI files otherwise than we do, and whose transforms refer to that place.
enum class Program { itk, fsl };

/// Where the program would take the volume to lie, in RAS. Readers note the map from our world to its own
/// under "world.itk" and "world.fsl", and such a map holds for any grid.
Geometry as_seen_by(Program program, const VolumeInfo& info);
/// The same for a reference or a field, as `own_geometry`.
Geometry as_seen_by(Program program, const Graph& graph, const Node& node);

/// An image is a volume one voxel deep, so a length for all axes makes a stack of it.
void warn_of_thickening(Graph& graph, std::string_view step, const Extent& before, const Extent& after);

}  // namespace volfilter::grids
