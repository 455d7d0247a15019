#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "io/common/flat/input.hpp"
#include "volfilter/pixel_type.hpp"

namespace volfilter::io::flat {

enum class Encoding {
    raw,
    deflate,  ///< gzip, in any number of members, or zlib
    bzip2,
    ascii,      ///< numbers as text; decoded in the host's byte order
    fractions,  ///< numbers from 0 to 1 as text; decoded to bytes from 0 to 255
    hex,
    half,  ///< little-endian float16; decoded to float32 in the host's byte order
};

struct EncodingTraits {
    std::string_view name;
    /// The most decoded bytes that one byte of the file can give.
    double greatest_ratio;
    std::size_t working_memory;
};

EncodingTraits traits_of(Encoding encoding);

/// Turns the rest of a file into plain bytes, forwards only.
class Decoder {
public:
    Decoder(Input input, Encoding encoding) : input_(std::move(input)), encoding_(encoding) {}
    virtual ~Decoder() = default;

    const Input& input() const { return input_; }
    Encoding encoding() const { return encoding_; }
    /// Decoded bytes so far.
    std::uint64_t position() const { return position_; }

    /// Returns fewer bytes than asked for only where the stream ends.
    std::size_t read_some(std::span<std::byte> into);
    /// These throw if the stream ends first.
    void read(std::span<std::byte> into);
    std::string read_string(std::size_t count);
    void skip_to(std::uint64_t position);
    /// Reads to the end, past any checksum. Returns the size of the whole decoded stream.
    std::uint64_t drain();

protected:
    virtual std::size_t decode(std::span<std::byte> into) = 0;
    [[noreturn]] void cut_short() const;

    Input input_;

private:
    void skip_up_to(std::uint64_t position);

    Encoding encoding_;
    std::uint64_t position_ = 0;
};

/// Only `ascii` needs the type. It and `half` are read in whole values.
std::unique_ptr<Decoder> make_decoder(Input input, Encoding encoding, PixelType type = PixelType::uint8);

/// A whole file, unpacked if it is in gzip or bzip2.
std::unique_ptr<Decoder> open_unpacked(const std::string& path);

/// Up to `count` of a file's first bytes, unpacked likewise. Empty if they cannot be read.
std::string first_bytes(const std::string& path, std::size_t count);

}  // namespace volfilter::io::flat
