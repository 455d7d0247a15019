#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/common/chunked/bytes.hpp"
#include "volfilter/span.hpp"

namespace volfilter::io {

/// One of Zarr's codecs from bytes to bytes, or a filter of numcodecs.
struct Codec {
    enum Kind { blosc, zstd, gzip, zlib, lz4, bz2, lzma, crc32c, crc32, adler32, fletcher32, shuffle, delta };

    Kind kind;
    /// For `delta`.
    PixelType type = PixelType::uint8;
    bool big_endian = false;
    /// For `shuffle`.
    std::size_t element_size = 0;
    bool checksum_first = false;
};

std::optional<Codec::Kind> codec_kind(std::string_view name);

/// What the decoders hold for themselves, for a chunk of so many bytes.
std::size_t decoder_bytes(const std::vector<Codec>& codecs, std::size_t bytes);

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

/// Blosc with shuffled bytes and zstd at level 1.
class ChunkEncoder {
public:
    /// `voxels` may be cut off at the volume's edge. Empty for a chunk of zeros, which need not be stored.
    /// The bytes last until the next call.
    std::span<const std::byte> encode(const ConstVoxelSpan& voxels, const Extent& chunk);

private:
    Bytes whole_;
    Bytes encoded_;
};

}  // namespace volfilter::io
