#include "io/tiff/strip_table.hpp"

#include <tiff.h>

#include <cstring>

#include "io/common/chunked/chunked_source.hpp"

namespace volfilter::io {

StripTable StripTable::read(const File& file, std::uint64_t directory, bool is_big, bool is_swapped) {
    const std::uint64_t end = file.size();
    const auto numbers = [&](std::uint64_t at, std::uint64_t count, std::size_t size) {
        if (at > end || count > (end - at) / size) return std::vector<std::uint64_t>();
        std::vector<std::byte> bytes(count * size);
        file.read_at(at, bytes);
        if (is_swapped) swap_bytes(bytes.data(), count, size);
        std::vector<std::uint64_t> values(count);
        for (std::size_t i = 0; i < count; ++i) std::memcpy(&values[i], &bytes[i * size], size);
        return values;
    };
    const auto number = [&](std::uint64_t at, std::size_t size) {
        const std::vector<std::uint64_t> values = numbers(at, 1, size);
        return values.empty() ? 0 : values[0];
    };

    StripTable table;
    table.directory = directory;
    const std::size_t word = is_big ? 8 : 4;
    const std::size_t head = is_big ? 8 : 2;
    // An entry has a tag, a type, a count, and then its values if they fit, or else their place.
    std::uint64_t entry = directory + head;
    for (std::uint64_t left = number(directory, head); left > 0 && entry < end;
         --left, entry += 4 + 2 * word) {
        const std::uint64_t tag = number(entry, 2);
        if (tag != TIFFTAG_STRIPOFFSETS && tag != TIFFTAG_STRIPBYTECOUNTS) continue;
        const std::uint64_t type = number(entry + 2, 2);
        if (type != TIFF_SHORT && type != TIFF_LONG && type != TIFF_LONG8) continue;
        const std::size_t size = type == TIFF_SHORT ? 2 : type == TIFF_LONG ? 4 : 8;
        const std::uint64_t count = number(entry + 4, word);
        const std::uint64_t at = entry + 4 + word;
        (tag == TIFFTAG_STRIPOFFSETS ? table.places : table.sizes) =
            numbers(count <= word / size ? at : number(at, word), count, size);
    }
    return table;
}

}  // namespace volfilter::io
