#pragma once

#include <optional>
#include <string>

#include "io/nifti/nifti.hpp"

/// A NIfTI or Analyze file can say in several ways where its voxels lie, and programs choose differently.
namespace volfilter::io::flat::nifti {

/// Throws if the forms leave a doubt that the options do not settle. A form that the user has passed over is
/// taken out of the header, if an output would otherwise open elsewhere, or raise the doubt again.
void settle_forms(Header& header, const std::string& name, const ReadOptions& options);

/// Notes the maps from the volume's world to those of ITK and FSL, where they would place it otherwise.
void note_other_worlds(const Header& header, VolumeInfo& info);

/// The affine in the MATLAB file that SPM keeps beside an Analyze pair. Empty if that file is text, as
/// FLIRT's matrices of the same ending are. Throws if it is MATLAB's, and gives none.
std::optional<Affine> read_spm_matrix(const std::string& path);

}  // namespace volfilter::io::flat::nifti
