#include "io/common/flat/decoder.hpp"

#include <bzlib.h>
#include <isa-l/igzip_lib.h>

#include <cmath>
#include <limits>
#include <utility>

#include "core/text.hpp"
#include "io/common/flat/bytes.hpp"
#include "io/common/messages.hpp"

namespace volfilter::io::flat {
namespace {

constexpr std::string_view gzip_magic = "\x1f\x8b";
constexpr std::size_t skip_buffer_bytes = 64 << 10;
/// Both libraries count bytes in 32 bits.
constexpr std::size_t largest_call = 1 << 30;

class Plain final : public Decoder {
public:
    using Decoder::Decoder;

private:
    std::size_t decode(std::span<std::byte> into) override { return input_.read(into); }
};

class Inflater final : public Decoder {
public:
    explicit Inflater(Input input) : Decoder(std::move(input), Encoding::deflate) { begin_member(); }

private:
    void begin_member() {
        isal_inflate_init(&state_);
        // ISA-L loses its place in a gzip header that arrives in two parts.
        state_.crc_flag = input_.peek(4096).starts_with(gzip_magic) ? ISAL_GZIP : ISAL_ZLIB;
    }

    std::size_t decode(std::span<std::byte> into) override {
        std::size_t done = 0;
        while (done < into.size()) {
            if (state_.block_state == ISAL_BLOCK_FINISH) {
                if (state_.crc_flag != ISAL_GZIP || !input_.peek(2).starts_with(gzip_magic)) break;
                begin_member();
            }
            const std::string_view ahead = input_.peek();
            const std::size_t room = std::min(into.size() - done, largest_call);
            state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(ahead.data()));
            state_.avail_in = ahead.size();
            state_.next_out = reinterpret_cast<std::uint8_t*>(&into[done]);
            state_.avail_out = room;
            const int status = isal_inflate(&state_);
            if (status != ISAL_DECOMP_OK) {
                refuse("{} is damaged: {}", input_.name(),
                       status == ISAL_INCORRECT_CHECKSUM ? "it fails its checksum"
                                                         : "its compressed data is not valid gzip or zlib");
            }
            input_.consume(ahead.size() - state_.avail_in);
            done += room - state_.avail_out;
            if (ahead.empty() && state_.avail_out == room && state_.block_state != ISAL_BLOCK_FINISH)
                cut_short();
        }
        return done;
    }

    inflate_state state_{};
};

class Bunzipper final : public Decoder {
public:
    explicit Bunzipper(Input input) : Decoder(std::move(input), Encoding::bzip2) {}
    ~Bunzipper() override { BZ2_bzDecompressEnd(&stream_); }

private:
    void check(int status) const {
        if (status == BZ_MEM_ERROR) throw MemoryError(fmt::format("no memory to unpack {}", input_.name()));
        if (status < 0)
            refuse("{} is damaged: its bzip2 data is not valid, or fails its checksum", input_.name());
    }

    std::size_t decode(std::span<std::byte> into) override {
        std::size_t done = 0;
        while (done < into.size()) {
            if (stream_.state == nullptr) {
                if (begun_ && !input_.peek(3).starts_with("BZh")) break;
                check(BZ2_bzDecompressInit(&stream_, 0, 0));
                begun_ = true;
            }
            const std::string_view ahead = input_.peek();
            const std::size_t room = std::min(into.size() - done, largest_call);
            stream_.next_in = const_cast<char*>(ahead.data());
            stream_.avail_in = ahead.size();
            stream_.next_out = reinterpret_cast<char*>(&into[done]);
            stream_.avail_out = room;
            const int status = BZ2_bzDecompress(&stream_);
            check(status);
            input_.consume(ahead.size() - stream_.avail_in);
            done += room - stream_.avail_out;
            if (status == BZ_STREAM_END) {
                BZ2_bzDecompressEnd(&stream_);
            } else if (ahead.empty() && stream_.avail_out == room) {
                cut_short();
            }
        }
        return done;
    }

    bz_stream stream_{};
    bool begun_ = false;
};

/// Empty unless the word is a number that T holds.
template <class T>
std::optional<T> parse_value(std::string_view word) {
    if constexpr (std::is_integral_v<T>) {
        if (const auto value = text::to_integer(word); value && std::in_range<T>(*value)) return *value;
        if constexpr (std::is_same_v<T, std::uint64_t>) {
            // Past the signed range: all digits but the last still fit it.
            const auto tens = text::to_integer(word.substr(0, word.size() - 1));
            const auto units = text::to_integer(word.substr(word.size() - 1));
            if (tens && units && *tens > 0 && static_cast<T>(*tens) <= (~T{0} - *units) / 10) {
                return static_cast<T>(*tens) * 10 + *units;
            }
        }
    }
    const std::optional<double> number = text::to_number(word);
    if (!number) return std::nullopt;
    if constexpr (std::is_integral_v<T>) {
        const bool whole = std::abs(*number) < 0x1p53 && *number == std::trunc(*number);
        if (!whole || !std::in_range<T>(static_cast<std::int64_t>(*number))) return std::nullopt;
    }
    return static_cast<T>(*number);
}

class NumberReader final : public Decoder {
public:
    NumberReader(Input input, PixelType type) : Decoder(std::move(input), Encoding::ascii), type_(type) {}

private:
    std::size_t decode(std::span<std::byte> into) override {
        std::size_t done = 0;
        for (; done < into.size(); done += size_of(type_)) {
            // A comma may end a number. One within it may be a decimal comma, so that is refused.
            std::string_view word = input_.word();
            while (word == ",") word = input_.word();
            if (word.empty()) break;
            if (word.ends_with(',')) word.remove_suffix(1);
            const bool parsed = visit_type(type_, [&]<class T>(T) {
                const std::optional<T> value = parse_value<T>(word);
                if (value) std::memcpy(&into[done], &*value, sizeof(T));
                return value.has_value();
            });
            if (!parsed) {
                refuse("{} holds '{}' among its voxels, which is not a number of type {}", input_.name(),
                       printable(word, 24), to_string(type_));
            }
        }
        return done;
    }

    PixelType type_;
};

class FractionReader final : public Decoder {
public:
    using Decoder::Decoder;

private:
    std::size_t decode(std::span<std::byte> into) override {
        std::size_t done = 0;
        for (std::string_view word; done < into.size() && !(word = input_.word()).empty(); ++done) {
            const double fraction = text::to_number(word).value_or(-1);
            if (!(fraction >= 0 && fraction <= 1))
                refuse("{} holds '{}' among its colours, which lie from 0 to 1", input_.name(),
                       printable(word, 24));
            into[done] = static_cast<std::byte>(std::lround(fraction * 255));
        }
        return done;
    }
};

class HexReader final : public Decoder {
public:
    using Decoder::Decoder;

private:
    std::size_t decode(std::span<std::byte> into) override {
        std::size_t digits = 0;
        while (digits < 2 * into.size() && !input_.peek().empty()) {
            const std::string_view letter = input_.peek().substr(0, 1);
            input_.consume(1);
            const std::size_t place = std::string_view("0123456789abcdef0123456789ABCDEF").find(letter[0]);
            if (place != std::string_view::npos) {
                std::byte& byte = into[digits++ / 2];
                byte = byte << 4 | static_cast<std::byte>(place % 16);
            } else if (!text::trim(letter).empty()) {
                refuse("{} holds '{}' among its voxels, which is not a hex digit", input_.name(),
                       printable(letter));
            }
        }
        return digits / 2;
    }
};

class HalfReader final : public Decoder {
public:
    using Decoder::Decoder;

private:
    static float widen(std::uint32_t half) {
        const std::uint32_t magnitude = (half & 0x7fff) << 13;
        // The product moves the exponent's bias from 15 to 127, and is exact for subnormals too.
        const float value = (half & 0x7c00) == 0x7c00 ? std::bit_cast<float>(magnitude | 0x7f800000)
                                                      : std::bit_cast<float>(magnitude) * 0x1p112F;
        return (half & 0x8000) != 0 ? -value : value;
    }

    std::size_t decode(std::span<std::byte> into) override {
        const std::size_t count = input_.read(into.first(into.size() / 2)) / 2;
        for (std::size_t i = count; i-- > 0;) {  // backwards, as values grow in place
            const float value = widen(std::to_integer<unsigned>(into[2 * i]) |
                                      std::to_integer<unsigned>(into[2 * i + 1]) << 8);
            std::memcpy(&into[4 * i], &value, sizeof value);
        }
        return 4 * count;
    }
};

}  // namespace

EncodingTraits traits_of(Encoding encoding) {
    constexpr std::size_t buffers = Input::capacity + skip_buffer_bytes;
    switch (encoding) {
        case Encoding::deflate: return {"deflate", 1032, buffers + sizeof(inflate_state)};
        case Encoding::bzip2: return {"bzip2", 2e6, buffers + 3'700'000};  // for blocks of 900 kB
        case Encoding::ascii: return {"ascii", 8, buffers};
        case Encoding::fractions: return {"ascii", 1, buffers};
        case Encoding::hex: return {"hex", 0.5, buffers};
        case Encoding::half: return {"float16", 2, buffers};
        case Encoding::raw: break;
    }
    return {"raw", 1, buffers};
}

void Decoder::cut_short() const {
    refuse("{} is cut short: it ends after {} bytes, in the middle of its data", input_.name(),
           input_.position());
}

std::size_t Decoder::read_some(std::span<std::byte> into) {
    const std::size_t count = decode(into);
    position_ += count;
    return count;
}

void Decoder::read(std::span<std::byte> into) {
    if (read_some(into) < into.size()) cut_short();
}

std::string Decoder::read_string(std::size_t count) {
    // In steps, so that a false count takes no more memory than the file fills.
    std::string bytes;
    while (bytes.size() < count) {
        const std::size_t done = bytes.size();
        bytes.resize(std::min(count, done + skip_buffer_bytes));
        read(std::as_writable_bytes(std::span(bytes)).subspan(done));
    }
    return bytes;
}

void Decoder::skip_up_to(std::uint64_t position) {
    if (position_ >= position) return;
    const auto buffer = std::make_unique_for_overwrite<std::byte[]>(skip_buffer_bytes);
    while (position_ < position) {
        const std::size_t count = std::min<std::uint64_t>(position - position_, skip_buffer_bytes);
        if (read_some({buffer.get(), count}) < count) return;
    }
}

void Decoder::skip_to(std::uint64_t position) {
    skip_up_to(position);
    if (position_ < position) cut_short();
}

std::uint64_t Decoder::drain() {
    skip_up_to(std::numeric_limits<std::uint64_t>::max());
    return position_;
}

std::unique_ptr<Decoder> make_decoder(Input input, Encoding encoding, PixelType type) {
    switch (encoding) {
        case Encoding::deflate: return std::make_unique<Inflater>(std::move(input));
        case Encoding::bzip2: return std::make_unique<Bunzipper>(std::move(input));
        case Encoding::ascii: return std::make_unique<NumberReader>(std::move(input), type);
        case Encoding::fractions: return std::make_unique<FractionReader>(std::move(input), encoding);
        case Encoding::hex: return std::make_unique<HexReader>(std::move(input), encoding);
        case Encoding::half: return std::make_unique<HalfReader>(std::move(input), encoding);
        case Encoding::raw: break;
    }
    return std::make_unique<Plain>(std::move(input), encoding);
}

std::unique_ptr<Decoder> open_unpacked(const std::string& path) {
    Input input(path);
    if (input.peek().empty()) refuse("{} is empty", input.name());
    const std::string_view start = input.peek(10);
    const bool is_bzip2 = start.size() >= 10 && start.starts_with("BZh") && start.substr(4, 6) == "1AY&SY";
    const Encoding encoding = start.starts_with("\x1f\x8b\x08") ? Encoding::deflate
                              : is_bzip2                        ? Encoding::bzip2
                                                                : Encoding::raw;
    return make_decoder(std::move(input), encoding);
}

std::string first_bytes(const std::string& path, std::size_t count) {
    std::string bytes(count, '\0');
    try {
        bytes.resize(open_unpacked(path)->read_some(std::as_writable_bytes(std::span(bytes))));
    } catch (const FileError&) {
        bytes.clear();  // the format that the name implies will say what is wrong
    }
    return bytes;
}

}  // namespace volfilter::io::flat
