#include "io/dicom/dicom.hpp"
#include "io/format.hpp"
#include "io/png/png.hpp"
#include "io/tiff/tiff.hpp"
#include "io/zarr/zarr.hpp"

namespace volfilter::io {

std::vector<Format> chunked_formats() {
    // A folder goes to the first that recognises it, and pictures often lie beside a DICOM series.
    return {
        {"OME-Zarr", {".zarr"}, is_zarr, open_zarr, create_zarr, true, true},
        {"DICOM", {".dcm", ".dicom", ".ima"}, is_dicom, open_dicom, create_dicom, true, true},
        {"DICOM", {".seg.dcm"}, nullptr, open_dicom, create_dicom_segmentation, true, true},
        {"TIFF", {".tif", ".tiff", ".btf", ".tf8"}, is_tiff, open_tiff, create_tiff, true, true, true},
        {"PNG", {".png"}, is_png, open_png, create_png},
    };
}

}  // namespace volfilter::io
