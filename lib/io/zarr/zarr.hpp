#pragma once

#include <memory>
#include <string>

#include "volfilter/io.hpp"

namespace volfilter::io {

/// A folder that is a Zarr group or array.
bool is_zarr(const std::string& path);
std::shared_ptr<Source> open_zarr(const std::string& path, const ReadOptions& options);
/// OME-Zarr 0.4, the version that most viewers read.
std::shared_ptr<Sink> create_zarr(const std::string& path, const WriteOptions& options);

}  // namespace volfilter::io
