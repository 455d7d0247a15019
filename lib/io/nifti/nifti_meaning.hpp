#pragma once

#include <string>
#include <string_view>

#include "io/nifti/nifti.hpp"

/// From NIfTI's datatype, intent and extensions to a volume's content and meaning, and back.
namespace volfilter::io::flat::nifti {

/// Takes the header's own marks out of it, and keeps the other extensions in the metadata. Sizes, scaling and
/// geometry must be set. Vectors of the intent 1006 are still to be turned to LPS.
void read_meaning(Header& header, std::string_view extensions, VolumeInfo& info);

/// Whether the volume is written with the intent 1006, and so with components in RAS. ITK reads that intent
/// only for three floats, so other vectors stay in LPS, and our key marks them.
bool is_stored_in_ras(const VolumeInfo& info);
/// Whether its channels are written as RGB or RGBA.
bool is_stored_as_rgb(const VolumeInfo& info);

/// Sets the intent of a header that has its sizes, and returns the extensions.
std::string write_meaning(const VolumeInfo& info, Header& header);

}  // namespace volfilter::io::flat::nifti
