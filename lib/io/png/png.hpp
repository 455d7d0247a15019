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
/// The same for samples of uint8 or uint16, with our own key if that is not empty.
void write_png(File& file, const ConstVoxelSpan& samples, int channels, const std::string& key);

/// What becomes of a volume's values.
enum class PngValues {
    bytes,  ///< as they are
    words,  ///< as they are, in 16 bits
    black_or_white,
    windowed,
};

PngValues png_values_for(const VolumeInfo& info);
/// Our own key, for what still holds of the volume as a `picture` of that size.
std::string png_key_for(const VolumeInfo& info, const Extent& picture);
void read_png_meaning(std::string_view key, VolumeInfo& info);

}  // namespace volfilter::io
