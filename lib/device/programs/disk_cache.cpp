#include "device/programs/disk_cache.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <vector>

#include "core/text.hpp"
#include "platform/pending_file.hpp"
#include "platform/system.hpp"
#include "volfilter/error.hpp"

// An entry is three parts, the first two ended by a newline: the digest of its name and the rest, the
// summary, the body. Its file's time tells when it was last used.
namespace volfilter::detail::disk_cache {
namespace fs = std::filesystem;
namespace {

/// It ends in the number of the layout: an entry of another layout is simply never found.
constexpr std::string_view entry_suffix = ".program3";
constexpr std::size_t digest_length = 32;
constexpr std::size_t usual_size = std::size_t{256} << 20;

/// In the order in which they are looked in.
std::vector<fs::path> folders() {
    const std::optional<std::string> chosen = system::environment("VOLFILTER_CACHE");
    if (chosen == "off") return {};
    std::vector<fs::path> all;
    if (chosen) all.emplace_back(*chosen);
    if (chosen && !system::is_read_only(*chosen)) return all;
    if (const auto user = system::user_cache_folder()) all.push_back(*user / "volfilter");
    return all;
}

std::string file_name_of(std::string_view key) {
    return digest(key).append(entry_suffix);
}

bool is_entry(const fs::path& file) {
    const std::string name = file.filename();
    return name.find_first_not_of("0123456789abcdef") == digest_length &&
           name.substr(digest_length).starts_with(entry_suffix.substr(0, entry_suffix.size() - 1));
}

std::string checksum(const fs::path& file, std::string_view rest) {
    return digest(file.filename().string() + digest(rest));
}

std::optional<Entry> read_entry(const fs::path& file) {
    std::string content;
    try {
        content = read_small_file(file, std::size_t{256} << 20);
    } catch (const FileError&) {
        return std::nullopt;
    }
    // A driver given a damaged binary may crash rather than refuse it.
    const std::size_t first = content.find('\n');
    const std::string_view rest = std::string_view(content).substr(first + 1);
    if (content.substr(0, first) != checksum(file, rest)) return std::nullopt;
    const std::size_t second = rest.find('\n');
    return Entry{std::string(rest.substr(0, second)), std::string(rest.substr(second + 1))};
}

/// Only to the hour, so that most runs write nothing.
void note_use(const fs::path& file) {
    std::error_code ignored;
    const auto now = fs::file_time_type::clock::now();
    if (fs::last_write_time(file, ignored) < now - std::chrono::hours(1))
        fs::last_write_time(file, now, ignored);
}

std::size_t most_bytes() {
    const std::optional<std::string> chosen = system::environment("VOLFILTER_CACHE_SIZE");
    try {
        return chosen ? text::parse_bytes(*chosen) : usual_size;
    } catch (const ArgumentError& error) {
        throw ArgumentError(fmt::format("VOLFILTER_CACHE_SIZE: {}", error.what()));
    }
}

void trim(const fs::path& folder, std::size_t most) {
    struct Found {
        fs::file_time_type used;
        std::uintmax_t bytes;
        fs::path file;
    };
    std::vector<Found> entries;
    std::error_code error;
    for (fs::directory_iterator next(folder, error), end; !error && next != end; next.increment(error)) {
        if (!is_entry(next->path())) continue;
        std::error_code gone;
        const Found found{next->last_write_time(gone), next->file_size(gone), next->path()};
        if (!gone) entries.push_back(found);
    }
    std::ranges::sort(entries, std::greater(), &Found::used);
    std::uintmax_t kept = 0;
    for (const Found& entry : entries) {
        if ((kept += entry.bytes) > most) fs::remove(entry.file, error);
    }
}

}  // namespace

std::string digest(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::optional<fs::path> folder() {
    const std::vector<fs::path> all = folders();
    return all.empty() ? std::nullopt : std::optional(all.back());
}

bool enabled() {
    return folder().has_value();
}

std::optional<Entry> load(std::string_view key) {
    for (const fs::path& one : folders()) {
        const fs::path file = one / file_name_of(key);
        if (std::optional<Entry> entry = read_entry(file)) {
            note_use(file);
            return entry;
        }
    }
    return std::nullopt;
}

fs::path file_for(std::string_view key) {
    return folder().value_or("") / file_name_of(key);
}

void store(std::string_view key, const Entry& entry) {
    if (enabled()) store_at(file_for(key), entry);
}

void store_at(const fs::path& file, const Entry& entry) {
    const std::size_t most = most_bytes();
    std::error_code ignored;
    fs::create_directories(file.parent_path(), ignored);
    const std::string rest = entry.summary + '\n' + entry.body;
    const std::string content = checksum(file, rest) + '\n' + rest;
    try {
        PendingFile pending(file, {});
        pending.file().write(std::as_bytes(std::span(content)));
        pending.commit();
    } catch (const FileError&) {  // the next process compiles again
    }
    trim(file.parent_path(), most);
}

}  // namespace volfilter::detail::disk_cache
