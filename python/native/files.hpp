#pragma once

#include <map>
#include <memory>
#include <string>

#include "interpreter.hpp"
#include "volfilter/io.hpp"
#include "volfilter/step.hpp"

/// All that the module needs of the formats. A build for arrays alone links no_files.cpp for files.cpp and
/// zarr.cpp.
namespace volfilter::python {

bool has_formats();
Catalogue all_steps(const ReadOptions& options = {});
RawLayout raw_layout(const std::string& text);
std::shared_ptr<Source> open_file(const std::string& path, const ReadOptions& options);
std::vector<SeriesSummary> series_of_file(const std::string& path);
std::shared_ptr<Sink> create_file(const std::string& path, const WriteOptions& options);

/// The library's own key, for the metadata of other libraries' images; and back.
std::string meaning_key_of(const VolumeInfo& info);
void take_meaning_key(VolumeInfo& info, const std::string& key);
/// The bytes before the voxels in a .nii file, and the warnings about what it cannot hold.
std::pair<std::string, std::vector<std::string>> nifti_header(const VolumeInfo& info);

using NrrdKeys = std::map<std::string, std::string>;
/// Reads keys, ours among them, as those of a NRRD file in LPS. `frame` is its field "measurement frame", or
/// empty. Returns the warnings.
std::vector<std::string> take_nrrd_keys(VolumeInfo& info, const NrrdKeys& keys, const std::string& frame);
/// The keys for gradients, in LPS, and for segments; and ours for what those do not say.
NrrdKeys nrrd_keys(const Volume& volume);

/// Adds what a cluster needs to read and write OME-Zarr.
void bind_zarr(nb::module_& module);

}  // namespace volfilter::python
