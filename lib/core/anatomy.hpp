#pragma once

#include "volfilter/volume.hpp"

namespace volfilter {

/// Metadata keys that mark a volume whose axes have no anatomical meaning.
inline constexpr const char* unoriented_tiff = "tiff.unoriented";
inline constexpr const char* unoriented_zarr = "zarr.unoriented";
inline constexpr const char* unoriented_dicom = "dicom.unoriented";

/// Whether the orientation letters mean anything.
inline bool has_anatomy(const VolumeInfo& info) {
    const bool marked = info.metadata.contains(unoriented_tiff) || info.metadata.contains(unoriented_zarr) ||
                        info.metadata.contains(unoriented_dicom);
    return info.geometry.spacing_known && !(marked && info.geometry.orientation() == "RAS");
}

}  // namespace volfilter
