#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/common/units.hpp"
#include "volfilter/io.hpp"

/// What the microscopy formats share: free choice of units, axes with no anatomy, images and levels to pick.
namespace volfilter::io {

inline void warn(const MessageHandler& handler, const std::string& message) {
    if (handler) handler(message);
}

/// The unit in which a spacing reads best.
struct LengthUnit {
    double millimetres;
    std::string_view imagej;
    std::string_view ome_xml;
    std::string_view ome_zarr;
};
LengthUnit unit_for(const Geometry& geometry);

/// Sets the geometry from millimetres per voxel, which are 0 where the file gives none. The spacing is known
/// only if every axis of more than one voxel has one; if only some have, that is reported.
void calibrate(VolumeInfo& info, Vec3<double> spacing, const Vec3<double>& origin, const std::string& path,
               const ReadOptions& options);

/// Whether x, y and z point exactly to R, A and S, which is all that a spacing and an origin can say.
bool is_axis_aligned(const Geometry& geometry);

/// Metadata keys that mark a volume whose axes have no anatomical meaning.
inline constexpr const char* unoriented_tiff = "tiff.unoriented";
inline constexpr const char* unoriented_zarr = "zarr.unoriented";

/// Whether the orientation letters mean anything.
bool has_anatomy(const VolumeInfo& info);

/// The image that ReadOptions::series picks among `count`; the first, with a warning, if it is not given.
std::size_t pick_image(std::size_t count, const std::string& path, const ReadOptions& options);
std::size_t pick_level(std::size_t count, const std::string& path, const ReadOptions& options);

}  // namespace volfilter::io
