#pragma once

#include <memory>
#include <string>
#include <vector>

#include "volfilter/io.hpp"

namespace volfilter::io {

/// A DICOM file, or a folder that holds one at any depth.
bool is_dicom(const std::string& path);
std::shared_ptr<Source> open_dicom(const std::string& path, const ReadOptions& options);
std::vector<SeriesSummary> list_dicom(const std::string& path);
/// A folder with a file for each slice; or, for one slice and a name that ends in .dcm, that file.
std::shared_ptr<Sink> create_dicom(const std::string& path, const WriteOptions& options);
/// One file of the class Segmentation Storage.
std::shared_ptr<Sink> create_dicom_segmentation(const std::string& path, const WriteOptions& options);

}  // namespace volfilter::io
