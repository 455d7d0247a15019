#include "device/programs/disk_cache.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include "platform/pending_file.hpp"
#include "platform/system.hpp"
#include "volfilter/error.hpp"

// An entry is three parts, the first two ended by a newline: the digest of the rest, the summary, the body.
namespace volfilter::detail::disk_cache {
namespace {

std::optional<std::filesystem::path> folder() {
    if (const auto chosen = system::environment("VOLFILTER_CACHE")) {
        return *chosen == "off" ? std::nullopt : std::optional<std::filesystem::path>(*chosen);
    }
    const auto user = system::user_cache_folder();
    return user ? std::optional(*user / "volfilter") : std::nullopt;
}

/// The suffix names the layout: an entry of another layout is simply never found.
std::filesystem::path path_of(std::string_view key) {
    return folder().value() / (digest(key) + ".program2");
}

}  // namespace

std::string digest(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

bool enabled() {
    return folder().has_value();
}

std::optional<Entry> load(std::string_view key) {
    std::string content;
    try {
        content = read_small_file(path_of(key), std::size_t{256} << 20);
    } catch (const FileError&) {
        return std::nullopt;
    }
    // A driver given a damaged binary may crash rather than refuse it.
    const std::size_t first = content.find('\n');
    const std::string_view rest = std::string_view(content).substr(first + 1);
    if (content.substr(0, first) != digest(rest)) return std::nullopt;
    const std::size_t second = rest.find('\n');
    return Entry{std::string(rest.substr(0, second)), std::string(rest.substr(second + 1))};
}

void store(std::string_view key, const Entry& entry) {
    const std::filesystem::path path = path_of(key);
    std::error_code ignored;
    std::filesystem::create_directories(path.parent_path(), ignored);
    const std::string rest = entry.summary + '\n' + entry.body;
    const std::string content = digest(rest) + '\n' + rest;
    try {
        PendingFile pending(path, {});
        pending.file().write(std::as_bytes(std::span(content)));
        pending.commit();
    } catch (const FileError&) {  // the next process compiles again
    }
}

}  // namespace volfilter::detail::disk_cache
