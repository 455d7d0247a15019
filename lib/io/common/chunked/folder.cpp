#include "io/common/chunked/folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/messages.hpp"
#include "platform/file.hpp"

namespace volfilter::io {
namespace fs = std::filesystem;
namespace {

/// "z12_c0" is the pattern "z/_c/" and the numbers 12 and 0.
struct Name {
    std::string pattern;
    std::vector<std::int64_t> numbers;

    explicit Name(const fs::path& path) {
        const std::string stem = text::lower(path.stem().string());
        for (std::size_t at = 0; at < stem.size();) {
            const std::size_t end = std::min(stem.find_first_not_of("0123456789", at), stem.size());
            if (end == at) {
                pattern += stem[at++];
                continue;
            }
            pattern += '/';  // which no name holds
            numbers.push_back(text::to_integer(stem.substr(at, end - at)).value_or(-1));
            at = end;
        }
    }
};

std::string name_of(const std::string& path) {
    return fs::path(path).filename().string();
}

[[noreturn]] void several_stacks(const std::string& folder, const std::string& one,
                                 const std::string& other) {
    throw FileError(fmt::format(
        "{} holds more than one stack of slices, as {} and {} show; put each in a folder of its own", folder,
        name_of(one), name_of(other)));
}

void check_numbers(const std::string& folder, const std::vector<std::string>& slices,
                   const ReadOptions& options) {
    const std::vector<std::int64_t> first = Name(slices.front()).numbers;
    const std::vector<std::int64_t> last = Name(slices.back()).numbers;
    const std::size_t counter = std::ranges::mismatch(first, last).in1 - first.begin();
    if (counter == first.size()) several_stacks(folder, slices.front(), slices.back());

    std::vector<std::int64_t> steps;
    for (std::size_t i = 1; i < slices.size(); ++i) {
        steps.push_back(Name(slices[i]).numbers[counter] - Name(slices[i - 1]).numbers[counter]);
        // A second counter runs within the first: channels, time points or tiles.
        if (steps.back() == 0) several_stacks(folder, slices.front(), slices.back());
    }
    const std::int64_t least = std::ranges::min(steps);
    const auto gap = std::ranges::find_if(steps, [&](std::int64_t step) { return step != least; });
    if (gap != steps.end()) {
        const std::size_t before = gap - steps.begin();
        refuse_unless_lenient(
            options,
            fmt::format("the numbers in {} skip from {} to {}, so slices seem to be missing", folder,
                        name_of(slices[before]), name_of(slices[before + 1])),
            "reads the others as if none were");
    }
}

}  // namespace

bool is_folder(const fs::path& path) {
    std::error_code ignored;
    return fs::is_directory(path, ignored);
}

std::string first_bytes(const fs::path& path, std::size_t count) {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored)) return {};
    try {
        std::string bytes(count, '\0');
        bytes.resize(File::open(path).read(std::as_writable_bytes(std::span(bytes))));
        return bytes;
    } catch (const FileError&) {
        return {};
    }
}

std::vector<fs::path> entries_of(const fs::path& folder) {
    std::map<std::tuple<std::string, std::vector<std::int64_t>, std::string>, fs::path> sorted;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
        std::string filename = entry->path().filename().string();
        if (filename.starts_with('.')) continue;
        Name name(entry->path());
        sorted[{std::move(name.pattern), std::move(name.numbers), std::move(filename)}] = entry->path();
    }
    if (error) throw FileError(fmt::format("cannot list {}: {}", folder.string(), error.message()));
    std::vector<fs::path> entries;
    entries.reserve(sorted.size());
    for (auto& entry : sorted) entries.push_back(std::move(entry.second));
    return entries;
}

bool is_real_folder(const fs::directory_entry& entry) {
    std::error_code ignored;
    return !entry.is_symlink(ignored) && entry.is_directory(ignored);
}

std::optional<std::string> find_in_folder(
    const fs::path& folder,
    const std::function<std::optional<std::string>(const fs::directory_entry&)>& test) {
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
        const std::string name = entry->path().filename();
        if (name == ".DS_Store" || name == "Thumbs.db") continue;
        if (std::optional<std::string> found = test(*entry)) return found;
    }
    if (error) throw FileError(fmt::format("cannot list {}: {}", folder.string(), error.message()));
    return std::nullopt;
}

std::vector<std::string> files_with(const std::string& folder,
                                    const std::vector<std::string_view>& extensions) {
    std::vector<std::string> files;
    for (const fs::path& path : entries_of(folder)) {
        if (std::ranges::count(extensions, text::lower(path.extension().string())) > 0 && !is_folder(path)) {
            files.push_back(path.string());
        }
    }
    return files;
}

std::vector<std::string> numbered_slices(const std::string& folder, const std::vector<std::string>& files,
                                         const ReadOptions& options) {
    if (files.empty()) throw FileError(fmt::format("the folder {} holds no slices", folder));
    if (files.size() == 1) return files;
    std::map<std::string, std::vector<std::string>> by_pattern;
    for (const std::string& file : files) by_pattern[Name(file).pattern].push_back(file);

    const auto size = [](const auto& entry) { return entry.second.size(); };
    const std::vector<std::string>& slices = std::ranges::max_element(by_pattern, {}, size)->second;
    for (const auto& [pattern, others] : by_pattern) {
        if (&others == &slices) continue;
        if (others.size() > 1 || slices.size() == 1) several_stacks(folder, slices.front(), others.front());
        // Some programs number all copies but the first: "scan", "scan (2)".
        if (Name(slices.front()).pattern.starts_with(pattern) && pattern.find('/') == std::string::npos) {
            refuse_unless_lenient(
                options, fmt::format("{} has no number, and may be one of the slices beside it", others[0]),
                "leaves it out");
        } else {
            warn(options.on_warning, "{} is not named like the slices beside it, and is left out", others[0]);
        }
    }
    check_numbers(folder, slices, options);
    return slices;
}

void take_meaning_of_slice(VolumeInfo& stack, const VolumeInfo& first) {
    if (first.content != Content::vectors || first.channels == 3) stack.content = first.content;
    stack.meaning = first.meaning;
    stack.meaning.gradients.clear();
    stack.meaning.frame_of_reference.clear();
}

}  // namespace volfilter::io
