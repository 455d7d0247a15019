#pragma once

#include <memory>
#include <string>

#include "volfilter/io.hpp"

namespace volfilter::io {

/// A folder that is a Zarr group or array.
bool is_zarr(const std::string& path);
std::shared_ptr<Source> open_zarr(const std::string& path, const ReadOptions& options);
/// Whether the path is that of labels within a store: STORE.zarr/labels/NAME.
bool names_zarr_labels(const std::string& path);
std::shared_ptr<Sink> create_zarr(const std::string& path, const WriteOptions& options);

}  // namespace volfilter::io
