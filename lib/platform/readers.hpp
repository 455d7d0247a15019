#pragma once

#include <filesystem>

#include "volfilter/volume.hpp"

/// Who may read a file, by its mode, its group and its POSIX access control list.
namespace volfilter {

/// Of a regular file, or of what lies in a folder. Anything else, or nothing, keeps no one out.
Readers readers_of(const std::filesystem::path& path);

/// Those who are among both.
Readers intersection(const Readers& one, const Readers& other);

/// Takes all rights to an open file or folder of ours from those who are not among the readers.
void restrict_to(const Readers& readers, int descriptor);
void restrict_to(const Readers& readers, const std::filesystem::path& path);

}  // namespace volfilter
