#pragma once

#include <memory>
#include <string>
#include <vector>

#include "volfilter/io.hpp"

/// FSL's .bval and .bvec beside a NIfTI file. Their directions are along the index axes, with x reversed if
/// those are right-handed.
namespace volfilter::io::flat::nifti {

/// Sets the gradient table of the volume in `path`, and returns the files that it has read. A table that fits
/// the channels makes time points of them.
std::vector<std::string> read_gradient_files(const std::string& path, const ReadOptions& options,
                                             VolumeInfo& info);

/// Writes the two files along with `sink`, which gets no table; or removes them if the volume has none.
/// Files that say the right table already are left untouched.
std::shared_ptr<Sink> with_gradient_files(std::shared_ptr<Sink> sink, const std::string& path);

}  // namespace volfilter::io::flat::nifti
