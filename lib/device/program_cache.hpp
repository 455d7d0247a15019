#pragma once

#include <optional>
#include <string>
#include <string_view>

/// Compiled programs on disk, in VOLFILTER_CACHE or the user's cache folder. The cache only saves time: an
/// entry that is missing, damaged or cannot be written is never an error.
namespace volfilter::detail::program_cache {

struct Entry {
    std::string signature;
    std::string binary;
};

/// `key` holds everything that the binary depends on.
std::optional<Entry> load(std::string_view key);
void store(std::string_view key, const Entry& entry);

bool enabled();

}  // namespace volfilter::detail::program_cache
