#pragma once

#include <filesystem>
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

/// `key` holds everything that the entry depends on. A VOLFILTER_CACHE that cannot be written, as in an
/// image, is looked in first, and the user's own folder takes what it lacks.
std::optional<Entry> load(std::string_view key);
/// Drops the entries that were used longest ago, if the folder has passed VOLFILTER_CACHE_SIZE.
void store(std::string_view key, const Entry& entry);

/// `store` in two parts, so that another process can do the second.
std::filesystem::path file_for(std::string_view key);
void store_at(const std::filesystem::path& file, const Entry& entry);

/// Where new entries go. Empty if the cache is off.
std::optional<std::filesystem::path> folder();
bool enabled();

/// 32 hexadecimal digits.
std::string digest(std::string_view bytes);

}  // namespace volfilter::detail::disk_cache
