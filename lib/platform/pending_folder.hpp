#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

#include "platform/file.hpp"
#include "platform/workshop.hpp"
#include "volfilter/volume.hpp"

namespace volfilter {

/// As PendingFile, for a folder. Whether a folder of that name may be replaced is the caller's to check.
class PendingFolder {
public:
    /// It is made in the folder `site`, or else beside its place. Both must be on one file system.
    PendingFolder(const std::filesystem::path& path, const Readers& readers,
                  const std::filesystem::path& site = {});

    /// Where what has been written can be read until the commit.
    std::filesystem::path work() const { return workshop_.work(); }

    /// Adds a file, and the folders that lead to it. Several threads may call this at once.
    void write(const std::filesystem::path& relative, std::span<const std::byte> bytes) const;
    /// A nameless file on the same disk.
    File scratch() const { return File::scratch(target_.parent_path(), name_); }
    void seal();
    void commit();

private:
    std::string name_;
    std::filesystem::path target_;
    Workshop workshop_;
    File root_;                    // closed by `seal`
    std::filesystem::perms mode_;  // of the root, which nothing in it exceeds
};

}  // namespace volfilter
