#include "io/zarr/codecs.hpp"

#include <blosc.h>
#include <bzlib.h>
#include <fmt/core.h>
#include <isa-l/crc.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>

#include "io/common/chunked/chunked_source.hpp"
#include "io/common/gather.hpp"
#include "volfilter/error.hpp"

namespace volfilter::io {
namespace {

[[noreturn]] void cut_short(const std::string& name) {
    throw FileError(fmt::format("{} is cut short: it ends within a chunk", name));
}

[[noreturn]] void damaged(const std::string& name, std::string_view reason) {
    throw FileError(fmt::format("{} is cut short or damaged: {}", name, reason));
}

/// HDF5's: over words with the high byte first, and with sums that reach 65535 where others wrap to 0.
std::uint32_t fletcher_of(std::span<const std::byte> bytes) {
    std::uint32_t low = 0;
    std::uint32_t high = 0;
    for (std::size_t at = 0; at < bytes.size(); at += 2) {
        low += std::to_integer<std::uint32_t>(bytes[at]) << 8 |
               (at + 1 < bytes.size() ? std::to_integer<std::uint32_t>(bytes[at + 1]) : 0);
        low = (low & 0xffff) + (low >> 16);
        high += low;
        high = (high & 0xffff) + (high >> 16);
    }
    return high << 16 | low;
}

void strip_checksum(const Codec& codec, Bytes& bytes, const std::string& name) {
    std::uint32_t expected = 0;
    if (bytes.size() < sizeof expected) cut_short(name);
    const std::size_t size = bytes.size() - sizeof expected;
    const bool is_first = codec.checksum_first && codec.kind != Codec::fletcher32;
    std::memcpy(&expected, &bytes[is_first ? 0 : size], sizeof expected);
    if (is_first) std::memmove(bytes.data(), bytes.data() + sizeof expected, size);
    bytes.resize(size);
    const std::uint32_t found =
        codec.kind == Codec::crc32c
            ? ~crc32_iscsi(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(size), ~0U)
        : codec.kind == Codec::crc32   ? libdeflate_crc32(0, bytes.data(), size)
        : codec.kind == Codec::adler32 ? libdeflate_adler32(1, bytes.data(), size)
                                       : fletcher_of(bytes);
    if (found != expected) damaged(name, "it fails its checksum");
}

/// `Wide` is `std::uint64_t` between integers, whose sums wrap, and otherwise `double`.
template <class Wide>
void widen(const FilterType& stored, const std::byte* from, std::span<Wide> values) {
    visit_type(stored.type, [&]<class T>(T) {
        std::copy_n(reinterpret_cast<const T*>(from), values.size(), values.begin());
    });
    if (!stored.is_half) return;
    const std::vector<float>& table = float16_values();
    for (Wide& value : values) value = static_cast<Wide>(table[static_cast<std::size_t>(value)]);
}

template <class T, class Wide>
T narrowed(Wide value) {
    if constexpr (std::is_integral_v<T> && std::is_floating_point_v<Wide>) {
        using Limits = std::numeric_limits<T>;
        if (std::isnan(value)) return 0;
        if (value <= static_cast<Wide>(Limits::min())) return Limits::min();
        if (value >= static_cast<Wide>(Limits::max())) return Limits::max();
    }
    return static_cast<T>(value);
}

template <class Wide>
void restore_values(const Codec& codec, const std::byte* from, std::byte* to, std::size_t count) {
    // NumPy adds up in the narrowest type that holds both.
    const auto fits_float = [](PixelType type) { return type == PixelType::float32 || size_of(type) <= 2; };
    const bool sums_floats =
        std::is_floating_point_v<Wide> && fits_float(codec.plain.type) && fits_float(codec.stored.type);
    std::array<Wide, 1024> buffer{};
    Wide sum = 0;
    for (std::size_t at = 0; at < count; at += buffer.size()) {
        const std::span<Wide> values(buffer.data(), std::min(buffer.size(), count - at));
        widen(codec.stored, from + at * size_of(codec.stored.type), values);
        if (codec.kind == Codec::delta) {
            for (Wide& value : values)
                value = sum = sums_floats ? static_cast<Wide>(static_cast<float>(sum + value)) : sum + value;
        } else if (codec.scale != 1 || codec.offset != 0) {
            for (Wide& value : values) value = static_cast<Wide>(value / codec.scale + codec.offset);
        }
        visit_type(codec.plain.type, [&]<class T>(T) {
            std::ranges::transform(values, reinterpret_cast<T*>(to) + at, narrowed<T, Wide>);
        });
    }
}

std::size_t from_typed(const Codec& codec, Bytes& from, Bytes& to, const std::string& name) {
    const std::size_t stored = size_of(codec.stored.type);
    const std::size_t plain = size_of(codec.plain.type);
    const std::size_t count = from.size() / stored;
    if (from.size() % stored != 0 || count * plain > to.size())
        damaged(name, "its size is not that of a chunk");
    if (codec.stored.big_endian) swap_bytes(from.data(), count, stored);
    const bool is_whole = is_integer(codec.plain.type) && is_integer(codec.stored.type) &&
                          !codec.stored.is_half && codec.scale == 1 && codec.offset == 0;
    (is_whole ? restore_values<std::uint64_t> : restore_values<double>)(codec, from.data(), to.data(), count);
    if (codec.plain.big_endian) swap_bytes(to.data(), count, plain);
    return count * plain;
}

std::size_t from_shuffled(std::size_t element_size, const Bytes& from, Bytes& to, const std::string& name) {
    const std::size_t size = std::max<std::size_t>(element_size, 1);
    if (from.size() > to.size() || from.size() % size != 0) damaged(name, "its size is not that of a chunk");
    const std::size_t count = from.size() / size;
    for (std::size_t byte = 0; byte < size; ++byte) {
        for (std::size_t i = 0; i < count; ++i) to[i * size + byte] = from[byte * count + i];
    }
    return from.size();
}

/// numcodecs puts the decoded size before the block.
std::size_t from_lz4(const Bytes& from, Bytes& to, const std::string& name) {
    if (from.size() < 4) cut_short(name);
    const auto limited = [](std::size_t size) {
        return static_cast<int>(std::min<std::size_t>(size, INT32_MAX));
    };
    const int done =
        LZ4_decompress_safe(reinterpret_cast<const char*>(from.data()) + 4,
                            reinterpret_cast<char*>(to.data()), limited(from.size() - 4), limited(to.size()));
    if (done < 0) damaged(name, "LZ4 cannot decode it");
    return done;
}

std::size_t from_bzip2(Bytes& from, Bytes& to, const std::string& name) {
    auto done = static_cast<unsigned>(to.size());
    if (BZ2_bzBuffToBuffDecompress(reinterpret_cast<char*>(to.data()), &done,
                                   reinterpret_cast<char*>(from.data()), static_cast<unsigned>(from.size()),
                                   0, 0) != BZ_OK) {
        damaged(name, "bzip2 cannot decode it");
    }
    return done;
}

std::size_t from_lzma(const Bytes& from, Bytes& to, const std::string& name) {
    lzma_stream stream{};
    stream.next_in = reinterpret_cast<const std::uint8_t*>(from.data());
    stream.avail_in = from.size();
    stream.next_out = reinterpret_cast<std::uint8_t*>(to.data());
    stream.avail_out = to.size();
    // The strongest preset has a dictionary of 64 MiB, of which no more is touched than is decoded.
    const bool ends = lzma_auto_decoder(&stream, 80 << 20, 0) == LZMA_OK &&
                      lzma_code(&stream, LZMA_FINISH) == LZMA_STREAM_END;
    const std::size_t done = stream.total_out;
    lzma_end(&stream);
    if (!ends) damaged(name, "LZMA cannot decode it");
    return done;
}

std::size_t from_blosc(const Bytes& from, Bytes& to, const std::string& name) {
    if (from.size() < BLOSC_MIN_HEADER_LENGTH) cut_short(name);
    std::size_t size = 0;
    std::size_t stored = 0;
    std::size_t block = 0;
    blosc_cbuffer_sizes(from.data(), &size, &stored, &block);
    if (stored > from.size()) cut_short(name);
    const int done = stored == 0 || blosc_cbuffer_validate(from.data(), stored, &size) != 0
                         ? -1
                         : blosc_decompress_ctx(from.data(), to.data(), to.size(), 1);
    if (done < 0) damaged(name, "blosc cannot decode it");
    return done;
}

std::size_t from_zstd(const Bytes& from, Bytes& to, const std::string& name) {
    const std::size_t done = ZSTD_decompress(to.data(), to.size(), from.data(), from.size());
    if (ZSTD_getErrorCode(done) == ZSTD_error_srcSize_wrong) cut_short(name);
    if (ZSTD_isError(done) != 0) damaged(name, fmt::format("zstd says '{}'", ZSTD_getErrorName(done)));
    return done;
}

std::size_t from_deflate(Codec::Kind codec, const Bytes& from, Bytes& to, const std::string& name) {
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!inflater) throw MemoryError(fmt::format("there is no memory to inflate {}", name));
    const auto inflate = codec == Codec::gzip ? libdeflate_gzip_decompress : libdeflate_zlib_decompress;
    std::size_t done = 0;
    if (inflate(inflater.get(), from.data(), from.size(), to.data(), to.size(), &done) !=
        LIBDEFLATE_SUCCESS) {
        damaged(name, "it does not inflate, or fails its checksum");
    }
    return done;
}

std::size_t decode_into(const Codec& codec, Bytes& from, Bytes& to, const std::string& name) {
    switch (codec.kind) {
        case Codec::blosc: return from_blosc(from, to, name);
        case Codec::zstd: return from_zstd(from, to, name);
        case Codec::lz4: return from_lz4(from, to, name);
        case Codec::bz2: return from_bzip2(from, to, name);
        case Codec::lzma: return from_lzma(from, to, name);
        case Codec::shuffle: return from_shuffled(codec.element_size, from, to, name);
        case Codec::delta:
        case Codec::cast: return from_typed(codec, from, to, name);
        default: return from_deflate(codec.kind, from, to, name);
    }
}

}  // namespace

std::optional<Codec::Kind> codec_kind(std::string_view name) {
    if (name == "quantize" || name == "astype" || name == "fixedscaleoffset") return Codec::cast;
    constexpr std::array<std::string_view, 13> names{"blosc",      "zstd",    "gzip",   "zlib",  "lz4",
                                                     "bz2",        "lzma",    "crc32c", "crc32", "adler32",
                                                     "fletcher32", "shuffle", "delta"};
    const auto* const found = std::ranges::find(names, name);
    return found == names.end() ? std::nullopt
                                : std::optional(static_cast<Codec::Kind>(found - names.begin()));
}

std::size_t decoder_bytes(const std::vector<Codec>& codecs, std::size_t bytes) {
    bytes = widest_bytes(codecs, bytes);
    std::size_t most = std::min<std::size_t>(2 * bytes, 1 << 20);
    for (const Codec& codec : codecs) {
        if (codec.kind == Codec::bz2) most = std::max(most, std::min<std::size_t>(5 * bytes, 4 << 20));
        if (codec.kind == Codec::lzma) most = std::max(most, std::min<std::size_t>(bytes, 64 << 20));
    }
    return most + (128 << 10);
}

std::size_t widest_bytes(const std::vector<Codec>& codecs, std::size_t bytes) {
    std::size_t most = bytes;
    for (const Codec& codec : codecs) {
        if (codec.is_typed()) bytes = bytes / size_of(codec.plain.type) * size_of(codec.stored.type);
        most = std::max(most, bytes);
    }
    return most;
}

std::size_t encoded_bound(const std::vector<Codec>& codecs, std::size_t bytes) {
    bytes = widest_bytes(codecs, bytes);
    return bytes + bytes / 8 + 1024;
}

void decode_chunk(const std::vector<Codec>& codecs, Bytes& stored, Bytes& decoded, std::size_t size,
                  const std::string& name) {
    for (auto codec = codecs.rbegin(); codec != codecs.rend(); ++codec) {
        if (codec->kind >= Codec::crc32c && codec->kind <= Codec::fletcher32) {
            strip_checksum(*codec, stored, name);
            continue;
        }
        decoded.reserve(encoded_bound(codecs, size));
        decoded.resize(codec + 1 == codecs.rend() ? size : encoded_bound(codecs, size));
        decoded.resize(decode_into(*codec, stored, decoded, name));
        stored.swap(decoded);
    }
    stored.swap(decoded);
    if (decoded.size() != size) {
        damaged(name, fmt::format("a chunk holds {} bytes in place of {}", decoded.size(), size));
    }
}

bool decode_part(const std::vector<Codec>& codecs, const Bytes& stored, Bytes& decoded, std::size_t size,
                 std::size_t first, std::size_t end) {
    std::size_t whole = 0;
    if (codecs.size() != 1 || codecs[0].kind != Codec::blosc ||
        blosc_cbuffer_validate(stored.data(), stored.size(), &whole) != 0)
        return false;
    std::size_t item = 0;
    int flags = 0;
    blosc_cbuffer_metainfo(stored.data(), &item, &flags);
    if (whole != size || item == 0 || size % item != 0) return false;
    decoded.reserve(encoded_bound(codecs, size));
    decoded.resize(size);
    const std::size_t start = first / item;
    const std::size_t count = (end + item - 1) / item - start;
    return blosc_getitem(stored.data(), static_cast<int>(start), static_cast<int>(count),
                         &decoded[start * item]) == static_cast<int>(count * item);
}

std::span<const std::byte> ChunkEncoder::encode(const ConstVoxelSpan& voxels, const Extent& chunk) {
    const std::size_t size = size_of(voxels.type);
    whole_.resize(voxel_count(chunk) * size);
    if (voxels.extent != chunk)
        std::ranges::fill(whole_, std::byte{});  // chunks at the edge are stored whole
    gather(voxels.data, {size, voxels.row_pitch, voxels.slice_pitch},
           VoxelSpan::packed(whole_.data(), voxels.type, chunk).part({{}, voxels.extent}));
    if (whole_[0] == std::byte{} && std::memcmp(whole_.data(), whole_.data() + 1, whole_.size() - 1) == 0)
        return {};
    encoded_.resize(whole_.size() + BLOSC_MAX_OVERHEAD);
    const int used = blosc_compress_ctx(1, BLOSC_SHUFFLE, size, whole_.size(), whole_.data(), encoded_.data(),
                                        encoded_.size(), BLOSC_ZSTD_COMPNAME, 0, 1);
    if (used <= 0) throw Error(fmt::format("blosc cannot compress a chunk with zstd (error {})", used));
    return std::span(encoded_).first(used);
}

}  // namespace volfilter::io
