#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "volfilter/io.hpp"

namespace volfilter::io {

/// A TIFF file, or a folder that holds some.
bool is_tiff(const std::string& path);
std::shared_ptr<Source> open_tiff(const std::string& path, const ReadOptions& options);
/// OME-TIFF if the name ends in .ome.tif or .ome.tiff, else ImageJ's flavour.
std::shared_ptr<Sink> create_tiff(const std::string& path, const WriteOptions& options);

/// Whether OME-XML folds another axis into the slices of that image, or of any if none is given.
bool has_modulo_along_z(const std::string& xml, std::optional<std::int64_t> image);

}  // namespace volfilter::io
