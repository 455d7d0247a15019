#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "io/zarr/codecs.hpp"
#include "volfilter/io.hpp"

namespace volfilter::io {

using Shape = std::vector<std::int64_t>;

/// How an array of Zarr v2 or v3 stores its chunks.
struct ZarrArray {
    std::filesystem::path folder;
    Shape shape;
    Shape chunk;
    /// Dimensions from the slowest within a chunk to the fastest.
    Shape order;
    PixelType type = PixelType::uint8;
    bool is_half = false;  ///< the values are the bits of float16
    bool big_endian = false;
    std::array<std::byte, 8> fill{};  ///< in the host's byte order
    std::vector<Codec> codecs;

    std::string key_prefix;
    char key_separator = '.';

    /// Chunks per file along each dimension. Empty unless the array is sharded.
    Shape shard;
    std::vector<Codec> index_codecs;
    bool index_at_end = true;
};

/// An array with the meaning of its dimensions.
struct ZarrImage {
    ZarrArray array;
    /// A letter of "tczyx" for each dimension, or '-' for one of size 1 that means nothing.
    std::string axes;
    VolumeInfo info;
    /// The documents that describe it, there or not, and the folders of all its levels.
    std::vector<std::string> files{};
    std::size_t levels = 1;
    /// Of a length, as the store spells it; empty if it has none.
    std::string unit{};
};

/// Finds the image and level that `options` pick.
ZarrImage read_zarr_metadata(const std::string& path, const ReadOptions& options);

}  // namespace volfilter::io
