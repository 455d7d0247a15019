#pragma once

#include "io/format.hpp"

namespace volfilter::io::flat {

bool is_nifti(const std::string& path);
std::shared_ptr<Source> open_nifti(const std::string& path, const ReadOptions& options);
std::shared_ptr<Sink> create_nifti(const std::string& path, const WriteOptions& options);

std::shared_ptr<Source> open_raw(const std::string& path, const ReadOptions& options);
std::shared_ptr<Sink> create_raw(const std::string& path, const WriteOptions& options);

}  // namespace volfilter::io::flat
