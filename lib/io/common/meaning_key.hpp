#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/text.hpp"
#include "volfilter/volume.hpp"

/// Our own key: one line of JSON in ASCII, for whatever part of a volume's content and meaning a format has
/// no place of its own for. docs/formats.md describes its fields.
namespace volfilter::io {

/// What it is called, where a format's keys have names.
inline constexpr std::string_view meaning_key_name = "volfilter";

/// In the metadata of a volume whose key has gradients that can no longer be trusted.
inline constexpr const char* lost_gradients_key = "info.gradients";

/// The key for all that `info` says, or nothing if there is nothing to say. A writer passes the type that it
/// stores, and first clears the parts that its format holds natively. Parts are left out, the longest kinds
/// first and the content last, until the key is no longer than `room`.
std::string meaning_key(const VolumeInfo& info, std::size_t room = std::string::npos);

/// The same for a format that chooses the stored type and scaling later, so that these guard nothing.
std::string meaning_key_for_any_type(const VolumeInfo& info, std::size_t room);

/// The same for a format that keeps spacing and origin but not the directions of the axes. The key restores
/// them, and they are the last to be left out but for the content.
std::string meaning_key_with_axes(const VolumeInfo& info, std::size_t room = std::string::npos);

/// Whether the text begins as a key does, for formats whose texts have no names.
bool is_meaning_key(std::string_view text);

/// Sets the parts that the key holds, and leaves the others. Sizes, type, scaling and geometry must be set
/// already: other programs copy keys blindly, and these show which parts have gone stale.
/// Never throws: a damaged key, or part of one, says nothing.
void apply_meaning_key(std::string_view key, VolumeInfo& info);

using text::as_utf8;

}  // namespace volfilter::io
