#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "volfilter/io.hpp"

namespace volfilter::io {

/// One file format. `open` and `create` pick among these; they apply --spacing, --time and --channel.
struct Format {
    std::string_view name;
    /// Lower case, with the dot. The longest one that ends a path wins.
    std::vector<std::string_view> extensions;
    /// Whether a file or folder whose name says nothing holds this format. May be null.
    bool (*recognises)(const std::string& path) = nullptr;
    /// Either may be null.
    std::shared_ptr<Source> (*open)(const std::string& path, const ReadOptions& options) = nullptr;
    std::shared_ptr<Sink> (*create)(const std::string& path, const WriteOptions& options) = nullptr;
    /// Whether `open` heeds ReadOptions::series and ::level. If not, giving one is an error.
    bool has_series = false;
    bool has_levels = false;
    /// Whether `create` heeds WriteOptions::compress. If not, setting it gets a warning.
    bool can_compress = false;
};

/// A header, then the voxels in one raw or compressed run.
std::vector<Format> flat_formats();
/// Voxels stored slice by slice, or in chunks.
std::vector<Format> chunked_formats();
/// Those that need the ITK module, for reading or for writing.
std::vector<Format> itk_formats();

}  // namespace volfilter::io
