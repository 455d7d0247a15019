#include "io/flat_formats.hpp"

namespace volfilter::io {

std::vector<Format> flat_formats() {
    using namespace flat;
    return {
        {"NIfTI",
         {".nii.gz", ".nii", ".hdr", ".img", ".hdr.gz", ".img.gz"},
         is_nifti,
         open_nifti,
         create_nifti},
        {"NRRD", {".nrrd", ".nhdr"}, is_nrrd, open_nrrd, create_nrrd, false, false, true},
        {"MetaImage", {".mha", ".mhd"}, is_metaimage, open_metaimage, create_metaimage, false, false, true},
        {"MGH", {".mgz", ".mgh", ".mgh.gz"}, nullptr, open_mgh, create_mgh},
        {"MRC",
         {".mrc", ".map", ".rec", ".mrcs", ".ccp4", ".st", ".ali", ".mrc.gz", ".map.gz"},
         is_mrc,
         open_mrc,
         create_mrc},
        {"MRC", {".mrc.bz2", ".map.bz2"}, is_mrc, open_mrc},
        {"VTK", {".vtk"}, is_vtk, open_vtk, create_vtk},
        {"raw", {".raw", ".raw.gz"}, nullptr, open_raw, create_raw},
    };
}

}  // namespace volfilter::io
