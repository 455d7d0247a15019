#include "io/flat/formats.hpp"

namespace volfilter::io {

std::vector<Format> flat_formats() {
    using namespace flat;
    return {
        {"NIfTI",
         {".nii.gz", ".nii", ".hdr", ".img", ".hdr.gz", ".img.gz"},
         is_nifti,
         open_nifti,
         create_nifti},
        {"raw", {".raw", ".raw.gz"}, nullptr, open_raw, create_raw},
    };
}

}  // namespace volfilter::io
