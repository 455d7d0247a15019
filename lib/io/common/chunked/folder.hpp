#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "volfilter/io.hpp"

namespace volfilter::io {

bool is_folder(const std::filesystem::path& path);

/// The first bytes of a regular file; none if it is something else or cannot be read.
std::string first_bytes(const std::filesystem::path& path, std::size_t count);

/// What a folder holds, in natural order ("2" before "10"), without hidden entries.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

/// A folder, and not a link to one.
bool is_real_folder(const std::filesystem::directory_entry& entry);

/// The first path that `test` gives for an entry of a folder, hidden ones too. It is not asked about what a
/// file manager leaves behind.
std::optional<std::string> find_in_folder(
    const std::filesystem::path& folder,
    const std::function<std::optional<std::string>(const std::filesystem::directory_entry&)>& test);

/// The files of a folder that have one of the lower-case `extensions`, in any letter case.
std::vector<std::string> files_with(const std::string& folder,
                                    const std::vector<std::string_view>& extensions);

/// Those of `files` that are the numbered slices of one stack. Reports strays. Throws if the names show
/// several stacks or, unless the options are lenient, missing slices.
std::vector<std::string> numbered_slices(const std::string& folder, const std::vector<std::string>& files,
                                         const ReadOptions& options);

/// Gives a stack of slices the content and meaning of its first, as far as those can hold for all.
void take_meaning_of_slice(VolumeInfo& stack, const VolumeInfo& first);

}  // namespace volfilter::io
