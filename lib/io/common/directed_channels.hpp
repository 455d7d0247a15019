#pragma once

#include <optional>
#include <string>

#include "volfilter/io.hpp"

/// Tensors, and other channels that a NIfTI or NRRD file relates to directions in the world. Steps turn only
/// what is marked as vectors, so a writer must record the turn of these, or own up to it.
namespace volfilter::io {

/// A NRRD file's measurement frame in RAS, if it has one, and the file's affine.
inline constexpr const char* measurement_frame_key = "nrrd.measurement frame";
inline constexpr const char* nrrd_affine_key = "nrrd.affine";

/// Whether the channels are of a kind of NRRD's that has directions, and with how many axes; or 0.
int axes_of_channel_kind(const VolumeInfo& info);

/// How the contents have turned in the world since they were read. Empty if no matrix says so.
std::optional<Affine> turn_of_contents(const VolumeInfo& info);
/// Also true if that is not known.
bool contents_have_turned(const VolumeInfo& info);

/// The frame that the components are in now, in RAS, if there is one to be written.
std::optional<Affine> measurement_frame(const VolumeInfo& info);

/// Warns if the components are not along the axes that a reader of the output would assume.
void warn_of_unturned_channels(const VolumeInfo& info, bool holds_frame, const std::string& path,
                               const WriteOptions& options);

}  // namespace volfilter::io
