#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/anatomy.hpp"
#include "core/partial_scale.hpp"
#include "io/common/units.hpp"
#include "volfilter/io.hpp"

/// What the microscopy formats share: free choice of units, axes with no anatomy, images and levels to pick.
namespace volfilter::io {

inline void warn(const MessageHandler& handler, const std::string& message) {
    if (handler) handler(message);
}

/// Throws a FileError with the `cause`, or warns of it under --lenient. `leniently` says what that does.
void refuse_unless_lenient(const ReadOptions& options, const std::string& cause, std::string_view leniently);

/// Sets the geometry from millimetres per voxel, which are 0 where the file gives none. The spacing is known
/// only if every axis of more than one voxel has one; if only some have, that is reported.
void calibrate(VolumeInfo& info, Vec3<double> spacing, const Vec3<double>& origin, const std::string& path,
               const ReadOptions& options);

/// The key in a volume's metadata for a scale of time that has no unit.
inline constexpr const char* zarr_time_scale = "zarr.time scale";

/// The unit in which a spacing reads best.
struct LengthUnit {
    double millimetres;
    std::string_view imagej;
    std::string_view ome_xml;
    std::string_view ome_zarr;
};
LengthUnit unit_for(const PartialScale& scale);

/// Takes the full affine that volfilter adds to a format with no room for one. It holds only while its
/// spacing is the file's, since other programs carry it along unread.
bool restore_affine(VolumeInfo& info, const Affine& own);

/// One of the images in a file.
struct ListedImage {
    std::string name{};
    /// Such as its size, to tell it from the others.
    std::string remark{};
    /// A thumbnail, or a picture of a slide or of its label.
    bool is_aside = false;
};

/// Whether scanners of slides, and Bio-Formats, give this name to such a picture.
bool names_an_aside(std::string_view name);

/// The place of the image that ReadOptions::series picks, by place or by name. Without it there must be one
/// image only that is no aside.
std::size_t pick_image(const std::vector<ListedImage>& images, const std::string& path,
                       const ReadOptions& options);
std::size_t pick_level(std::size_t count, const std::string& path, const ReadOptions& options);

/// The same field of view in another number of voxels.
VolumeInfo at_level(const VolumeInfo& info, const Extent& extent);

}  // namespace volfilter::io
