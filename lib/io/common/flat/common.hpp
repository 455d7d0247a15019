#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/affine.hpp"
#include "io/common/losses.hpp"
#include "volfilter/io.hpp"

/// What the headers of several formats need.
namespace volfilter::io::flat {

/// In any letter case. `extension` is lower case.
bool has_extension(const std::string& path, std::string_view extension);
/// Replaces the last `count` characters, in capitals if they were.
std::string replace_extension(const std::string& path, std::size_t count, std::string_view extension);

/// A format's names or codes for the pixel types. The first for a type is the one written.
template <class Code>
struct TypeCode {
    Code code;
    PixelType type;
};

template <class Table, class Code>
std::optional<PixelType> type_for(const Table& table, const Code& code) {
    for (const auto& entry : table) {
        if (entry.code == code) return entry.type;
    }
    return std::nullopt;
}

/// The table must hold the type.
template <class Table>
auto code_for(const Table& table, PixelType type) {
    auto entry = std::begin(table);
    while (entry->type != type) ++entry;
    return entry->code;
}

/// `fill_flat_axes`, for a header with no other geometry to fall back on. Throws if it is still not usable.
Geometry checked_geometry(const Affine& affine, const Extent& extent, const std::string& name);

/// How much of a file with interleaved frames is sorted at a time: some pages of each frame, within limits.
std::size_t woven_block_bytes(const VolumeInfo& info);

/// Our key in lines of at most `width` bytes. A + on each side of a cut shows it, and guards spaces there.
std::vector<std::string> key_in_lines(std::string_view key, std::size_t width);
/// Adds the next of those lines to a key. Returns false if it does not go on from there.
bool continue_key(std::string& key, std::string_view line);

/// A colour for a label that has none, where a format requires one. Readers take it for none again.
Meaning::Colour stand_in_colour(std::int64_t label);
/// Notes a label's colour from red, green and blue between 0 and 1, unless it is that one or no colour.
void note_label_colour(Meaning& meaning, std::int64_t label, const Vec3<double>& fractions);

/// The value of a metadata key, or nothing.
std::string_view metadata_value(const VolumeInfo& info, const std::string& key);

}  // namespace volfilter::io::flat
