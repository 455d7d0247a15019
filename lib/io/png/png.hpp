#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "platform/file.hpp"
#include "volfilter/io.hpp"

namespace volfilter::io {

/// A PNG file, or a folder that holds some.
bool is_png(const std::string& path);
std::shared_ptr<Source> open_png(const std::string& path, const ReadOptions& options);
std::shared_ptr<Sink> create_png(const std::string& path, const WriteOptions& options);

/// `pixels` are grey, RGB or RGBA, interleaved, from the top row down.
void write_png(File& file, std::span<const std::uint8_t> pixels, std::int64_t width, std::int64_t height);

}  // namespace volfilter::io
