#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "io/common/chunked/bytes.hpp"

namespace volfilter::io {

/// Zarr's codecs from bytes to bytes.
enum class Codec { blosc, zstd, gzip, zlib, crc32c };

/// The most that `codecs` make of so many bytes.
std::size_t encoded_bound(std::size_t bytes);

/// Undoes `codecs`, the last first, and leaves exactly `size` bytes in `decoded`. `stored` is used up.
/// Errors name the file `name`.
void decode_chunk(const std::vector<Codec>& codecs, Bytes& stored, Bytes& decoded, std::size_t size,
                  const std::string& name);

/// The same for just the bytes from `first` to `end`, which are left in their places. False, with nothing
/// used up, unless the codec can do that.
bool decode_part(const std::vector<Codec>& codecs, const Bytes& stored, Bytes& decoded, std::size_t size,
                 std::size_t first, std::size_t end);

/// Blosc with shuffled bytes and zstd at level 1. Returns the used part of `buffer`.
std::span<const std::byte> encode_chunk(std::span<const std::byte> chunk, std::size_t type_size,
                                        Bytes& buffer);

}  // namespace volfilter::io
