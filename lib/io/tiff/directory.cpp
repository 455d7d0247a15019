#include "io/tiff/directory.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "core/tiling.hpp"

namespace volfilter::io {
namespace {

constexpr std::uint64_t max_uint32 = std::numeric_limits<std::uint32_t>::max();

void append(std::string& bytes, std::uint64_t value, std::size_t size) {
    bytes.append(reinterpret_cast<const char*>(&value), size);
}

/// The nearest convergent that fits a TIFF rational: the numerator in the low half, the denominator in the
/// high.
std::uint64_t rational(double value) {
    std::uint64_t numerator = 1;
    std::uint64_t denominator = 0;
    std::uint64_t last_numerator = 0;
    std::uint64_t last_denominator = 1;
    for (double rest = value; rest <= max_uint32; rest = 1 / (rest - std::floor(rest))) {
        const auto whole = static_cast<std::uint64_t>(rest);
        const std::uint64_t next_numerator = whole * numerator + last_numerator;
        const std::uint64_t next_denominator = whole * denominator + last_denominator;
        if (next_numerator > max_uint32 || next_denominator > max_uint32) break;
        last_numerator = std::exchange(numerator, next_numerator);
        last_denominator = std::exchange(denominator, next_denominator);
    }
    return numerator | denominator << 32;
}

}  // namespace

void TiffDirectory::add_bytes(std::uint32_t tag, TIFFDataType type, std::string bytes) {
    if (type == TIFF_ASCII) bytes += '\0';
    entries_.push_back({tag, type, bytes.size(), std::move(bytes)});
}

void TiffDirectory::add(std::uint32_t tag, TIFFDataType type, const std::vector<std::uint64_t>& numbers) {
    Entry& entry = entries_.emplace_back(Entry{tag, type, numbers.size(), {}});
    for (const std::uint64_t number : numbers)
        append(entry.values, number, type == TIFF_SHORT ? 2 : type == TIFF_LONG ? 4 : 8);
}

void TiffDirectory::add_rational(std::uint32_t tag, double value) {
    add(tag, TIFF_RATIONAL, {rational(value)});
}

std::string TiffDirectory::bytes(std::uint64_t at, std::uint64_t next) const {
    std::string table;
    append(table, entries_.size(), offset_size_ == 8 ? 8 : 2);
    const std::uint64_t longer_at =
        at + table.size() + entries_.size() * (4 + 2 * offset_size_) + offset_size_;
    std::string longer;
    for (const Entry& entry : entries_) {
        append(table, entry.tag, 2);
        append(table, entry.type, 2);
        append(table, entry.count, offset_size_);
        if (entry.values.size() <= offset_size_) {
            table.append(entry.values).append(offset_size_ - entry.values.size(), '\0');
            continue;
        }
        append(table, longer_at + longer.size(), offset_size_);
        longer += entry.values;
        longer.resize(round_up(std::ssize(longer), 2));
    }
    append(table, next, offset_size_);
    return table + longer;
}

std::string TiffDirectory::header(bool big, std::uint64_t first_directory) {
    std::string bytes = "II";
    append(bytes, big ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2);
    if (big) append(bytes, 8, 4);  // the size of an offset
    append(bytes, first_directory, big ? 8 : 4);
    return bytes;
}

}  // namespace volfilter::io
