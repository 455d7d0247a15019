#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

namespace volfilter::io::flat {

constexpr bool host_is_big_endian = std::endian::native == std::endian::big;

inline std::string_view as_text(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline std::span<const std::byte> as_bytes(std::string_view text) {
    return std::as_bytes(std::span(text));
}

/// The text of a fixed-size field, which ends at a zero or fills it.
inline std::string_view up_to_zero(std::string_view field) {
    return field.substr(0, field.find('\0'));
}

/// Reverses the bytes of each value of `size` bytes.
void swap_bytes(std::span<std::byte> values, std::size_t size);

/// The bytes of a binary header, with numbers in a given order. Offsets must lie within it.
struct Record {
    std::string bytes;
    bool big_endian = false;

    template <class T>
    T get(std::size_t offset) const {
        T value;
        std::memcpy(&value, &bytes[offset], sizeof value);
        if (big_endian != host_is_big_endian)
            swap_bytes(std::as_writable_bytes(std::span(&value, 1)), sizeof value);
        return value;
    }

    template <class T>
    void set(std::size_t offset, T value) {
        if (big_endian != host_is_big_endian)
            swap_bytes(std::as_writable_bytes(std::span(&value, 1)), sizeof value);
        std::memcpy(&bytes[offset], &value, sizeof value);
    }
};

}  // namespace volfilter::io::flat
