#pragma once

#include <string>
#include <vector>

#include "io/nrrd/nrrd.hpp"

/// NA-MIC's keys for diffusion weighting. `DWMRI_b-value` belongs to the longest gradient, and the b-value of
/// each other falls with the square of its length.
namespace volfilter::io::flat::nrrd {

bool has_gradient_keys(const VolumeInfo& info);

/// Takes those keys out of the metadata. Returns whether there were any.
bool read_gradients(const Affine& frame_to_ras, const std::string& file, const ReadOptions& options,
                    VolumeInfo& info);

/// Returns whether the keys say all. They cannot give a b-value to a volume that has no direction.
bool write_gradients(const std::vector<Meaning::Gradient>& table, const Affine& ras_to_frame, Keys& keys);

}  // namespace volfilter::io::flat::nrrd
