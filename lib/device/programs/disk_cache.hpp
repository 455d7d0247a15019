#pragma once

#include <optional>
#include <string>
#include <string_view>

/// Compiled programs and verdicts on devices, in VOLFILTER_CACHE or the user's cache folder. The cache only
/// saves time: an entry that is missing, damaged or cannot be written is never an error.
namespace volfilter::detail::disk_cache {

struct Entry {
    std::string summary;  ///< one line
    std::string body;     ///< any bytes
};

/// `key` holds everything that the entry depends on.
std::optional<Entry> load(std::string_view key);
void store(std::string_view key, const Entry& entry);

bool enabled();

/// 32 hexadecimal digits.
std::string digest(std::string_view bytes);

}  // namespace volfilter::detail::disk_cache
