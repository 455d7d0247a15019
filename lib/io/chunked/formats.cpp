#include "io/chunked/tiff/tiff.hpp"
#include "io/chunked/zarr/zarr.hpp"
#include "io/format.hpp"

namespace volfilter::io {

std::vector<Format> chunked_formats() {
    // A folder goes to the first that recognises it, and pictures often lie beside a DICOM series.
    return {
        {"OME-Zarr", {".zarr"}, is_zarr, open_zarr, create_zarr, true, true},
        {"TIFF", {".tif", ".tiff", ".btf", ".tf8"}, is_tiff, open_tiff, create_tiff, true, true},
    };
}

}  // namespace volfilter::io
