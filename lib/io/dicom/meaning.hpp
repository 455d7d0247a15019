#pragma once

#include <string>

#include "io/dicom/file.hpp"
#include "volfilter/volume.hpp"

/// From DICOM's attributes to Content and Meaning, and back.
namespace volfilter::io::dicom {

/// Sets the content, the unit and the frame of reference.
void read_meaning(const Attributes& image, VolumeInfo& info);

/// The value of Rescale Type that names the volume's unit.
std::string rescale_type_of(const Meaning& meaning);

/// Empty unless the volume's frame of reference is one that DICOM can name.
std::string frame_of_reference_uid_of(const Meaning& meaning);

}  // namespace volfilter::io::dicom
