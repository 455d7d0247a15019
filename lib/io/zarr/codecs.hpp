#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/common/chunked/bytes.hpp"
#include "volfilter/span.hpp"

namespace volfilter::io {

/// The values on one side of a filter.
struct FilterType {
    PixelType type = PixelType::uint8;
    bool is_half = false;  ///< they are the bits of float16
    bool big_endian = false;

    bool operator==(const FilterType&) const = default;
};

/// One of Zarr's codecs from bytes to bytes, or a filter of numcodecs.
struct Codec {
    enum Kind {
        blosc,
        zstd,
        gzip,
        zlib,
        lz4,
        bz2,
        lzma,
        crc32c,
        crc32,
        adler32,
        fletcher32,
        shuffle,
        delta,
        cast
    };

    Kind kind;
    /// For `delta` and `cast`. A plain value is the stored one / scale + offset.
    FilterType plain{};
    FilterType stored{};
    double scale = 1;
    double offset = 0;
    /// For `shuffle`.
    std::size_t element_size = 0;
    bool checksum_first = false;

    bool is_typed() const { return kind == delta || kind == cast; }
};

std::optional<Codec::Kind> codec_kind(std::string_view name);

/// What the decoders hold for themselves, for a chunk of so many bytes.
std::size_t decoder_bytes(const std::vector<Codec>& codecs, std::size_t bytes);

/// The size of a chunk of so many bytes in the widest type that a filter gives it.
std::size_t widest_bytes(const std::vector<Codec>& codecs, std::size_t bytes);

/// The most that `codecs` make of so many bytes.
std::size_t encoded_bound(const std::vector<Codec>& codecs, std::size_t bytes);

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
