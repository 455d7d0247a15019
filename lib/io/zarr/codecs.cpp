#include "io/zarr/codecs.hpp"

#include <blosc.h>
#include <fmt/core.h>
#include <isa-l/crc.h>
#include <libdeflate.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <cstdint>
#include <cstring>
#include <memory>

#include "volfilter/error.hpp"

namespace volfilter::io {
namespace {

[[noreturn]] void cut_short(const std::string& name) {
    throw FileError(fmt::format("{} is cut short: it ends within a chunk", name));
}

[[noreturn]] void damaged(const std::string& name, std::string_view reason) {
    throw FileError(fmt::format("{} is cut short or damaged: {}", name, reason));
}

void strip_checksum(Bytes& bytes, const std::string& name) {
    std::uint32_t expected = 0;
    if (bytes.size() < sizeof expected) cut_short(name);
    const std::size_t size = bytes.size() - sizeof expected;
    std::memcpy(&expected, &bytes[size], sizeof expected);
    if (~crc32_iscsi(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(size), ~0U) !=
        expected) {
        damaged(name, "it fails its CRC-32C checksum");
    }
    bytes.resize(size);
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

std::size_t from_deflate(Codec codec, const Bytes& from, Bytes& to, const std::string& name) {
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

}  // namespace

std::size_t encoded_bound(std::size_t bytes) {
    return bytes + bytes / 8 + 1024;
}

void decode_chunk(const std::vector<Codec>& codecs, Bytes& stored, Bytes& decoded, std::size_t size,
                  const std::string& name) {
    for (auto codec = codecs.rbegin(); codec != codecs.rend(); ++codec) {
        if (*codec == Codec::crc32c) {
            strip_checksum(stored, name);
            continue;
        }
        decoded.reserve(encoded_bound(size));
        decoded.resize(codec + 1 == codecs.rend() ? size : encoded_bound(size));
        decoded.resize(*codec == Codec::blosc  ? from_blosc(stored, decoded, name)
                       : *codec == Codec::zstd ? from_zstd(stored, decoded, name)
                                               : from_deflate(*codec, stored, decoded, name));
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
    if (codecs != std::vector{Codec::blosc} ||
        blosc_cbuffer_validate(stored.data(), stored.size(), &whole) != 0)
        return false;
    std::size_t item = 0;
    int flags = 0;
    blosc_cbuffer_metainfo(stored.data(), &item, &flags);
    if (whole != size || item == 0 || size % item != 0) return false;
    decoded.reserve(encoded_bound(size));
    decoded.resize(size);
    const std::size_t start = first / item;
    const std::size_t count = (end + item - 1) / item - start;
    return blosc_getitem(stored.data(), static_cast<int>(start), static_cast<int>(count),
                         &decoded[start * item]) == static_cast<int>(count * item);
}

std::span<const std::byte> encode_chunk(std::span<const std::byte> chunk, std::size_t type_size,
                                        Bytes& buffer) {
    buffer.resize(chunk.size() + BLOSC_MAX_OVERHEAD);
    const int size = blosc_compress_ctx(1, BLOSC_SHUFFLE, type_size, chunk.size(), chunk.data(),
                                        buffer.data(), buffer.size(), BLOSC_ZSTD_COMPNAME, 0, 1);
    if (size <= 0) throw Error(fmt::format("blosc cannot compress a chunk with zstd (error {})", size));
    return std::span(buffer).first(size);
}

}  // namespace volfilter::io
