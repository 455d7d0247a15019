#include "io/common/flat/bytes.hpp"

#include <cstdint>

namespace volfilter::io::flat {
namespace {

template <class T, class Swap>
void swap_each(std::span<std::byte> values, Swap swap) {
    for (std::size_t at = 0; at < values.size(); at += sizeof(T)) {
        T value;
        std::memcpy(&value, &values[at], sizeof value);
        value = swap(value);
        std::memcpy(&values[at], &value, sizeof value);
    }
}

}  // namespace

void swap_bytes(std::span<std::byte> values, std::size_t size) {
    if (size == 2) swap_each<std::uint16_t>(values, [](auto value) { return __builtin_bswap16(value); });
    if (size == 4) swap_each<std::uint32_t>(values, [](auto value) { return __builtin_bswap32(value); });
    if (size == 8) swap_each<std::uint64_t>(values, [](auto value) { return __builtin_bswap64(value); });
}

}  // namespace volfilter::io::flat
