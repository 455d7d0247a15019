#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace volfilter {
class File;
}

namespace volfilter::io::flat {

enum class Compression { none, gzip, zlib };

/// Writes one gzip member or zlib stream, on several cores.
///
/// The stream is cut into blocks at fixed places. Each is deflated alone, with the bytes before it as its
/// dictionary, and ends on a byte boundary. So the output depends on the bytes only, and not on how they
/// arrive or on the number of threads.
class Deflater {
public:
    /// `expected_bytes` only keeps the buffers small for a small stream. Nothing is written yet.
    Deflater(File& file, Compression wrapper, std::uint64_t expected_bytes);

    std::size_t working_memory() const;
    void write(std::span<const std::byte> bytes);
    /// Returns the size of the compressed stream.
    std::uint64_t finish();

private:
    /// Deflates and writes what is staged, and then `more`. Only the very last block may be short.
    void compress(std::span<const std::byte> more);
    void stage(std::span<const std::byte> bytes);
    void emit(std::span<const std::byte> bytes);
    std::byte* staging() const;

    File& file_;
    Compression wrapper_;
    std::size_t packers_;
    std::size_t capacity_;  ///< of the staging area, in bytes; whole blocks
    /// The dictionary for the first staged block, the staging area, and each packer's own memory.
    std::shared_ptr<std::byte> memory_;
    std::size_t staged_ = 0;
    std::uint64_t bytes_in_ = 0;
    std::uint64_t bytes_out_ = 0;
    std::uint32_t checksum_;
};

}  // namespace volfilter::io::flat
