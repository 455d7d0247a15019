#pragma once

#include <memory>
#include <string>

#include "volfilter/io.hpp"

namespace volfilter::io {

/// A TIFF file, or a folder that holds some.
bool is_tiff(const std::string& path);
std::shared_ptr<Source> open_tiff(const std::string& path, const ReadOptions& options);
/// OME-TIFF if the name ends in .ome.tif or .ome.tiff, else ImageJ's flavour.
std::shared_ptr<Sink> create_tiff(const std::string& path, const WriteOptions& options);

}  // namespace volfilter::io
