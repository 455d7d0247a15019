#pragma once

#include "io/format.hpp"

namespace volfilter::io::flat {

bool is_nifti(const std::string& path);
std::shared_ptr<Source> open_nifti(const std::string& path, const ReadOptions& options);
std::shared_ptr<Sink> create_nifti(const std::string& path, const WriteOptions& options);
/// The bytes before the voxels in a .nii file of that volume. Messages speak of `name`. With the intent
/// 1006, the first two channels are to be negated.
std::string nifti_header_for(const VolumeInfo& info, const std::string& name, const WriteOptions& options);

bool is_nrrd(const std::string& path);
std::shared_ptr<Source> open_nrrd(const std::string& path, const ReadOptions& options);
std::shared_ptr<Sink> create_nrrd(const std::string& path, const WriteOptions& options);

bool is_metaimage(const std::string& path);
std::shared_ptr<Source> open_metaimage(const std::string& path, const ReadOptions& options);
std::shared_ptr<Sink> create_metaimage(const std::string& path, const WriteOptions& options);

std::shared_ptr<Source> open_mgh(const std::string& path, const ReadOptions& options);
std::shared_ptr<Sink> create_mgh(const std::string& path, const WriteOptions& options);

bool is_mrc(const std::string& path);
std::shared_ptr<Source> open_mrc(const std::string& path, const ReadOptions& options);
std::shared_ptr<Sink> create_mrc(const std::string& path, const WriteOptions& options);

bool is_vtk(const std::string& path);
std::shared_ptr<Source> open_vtk(const std::string& path, const ReadOptions& options);
std::shared_ptr<Sink> create_vtk(const std::string& path, const WriteOptions& options);

std::shared_ptr<Source> open_raw(const std::string& path, const ReadOptions& options);
std::shared_ptr<Sink> create_raw(const std::string& path, const WriteOptions& options);

}  // namespace volfilter::io::flat
