#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

#include "core/file.hpp"

namespace volfilter {

/// An output folder that takes its name at `commit`. Until then a folder of that name stays as it was, and if
/// there is no commit nothing is left behind. Whether that folder may be replaced is the caller's to check.
class PendingFolder {
public:
    explicit PendingFolder(const std::filesystem::path& path);
    ~PendingFolder();
    PendingFolder(const PendingFolder&) = delete;
    PendingFolder& operator=(const PendingFolder&) = delete;

    /// Adds a file, and the folders that lead to it. Several threads may call this at once.
    void write(const std::filesystem::path& relative, std::span<const std::byte> bytes) const;
    /// A nameless file on the same disk.
    File scratch() const { return File::scratch(target_.parent_path(), name_); }
    void commit();

private:
    [[noreturn]] void fail(int code) const;

    std::string name_;
    std::filesystem::path target_;
    std::filesystem::path temporary_;
};

}  // namespace volfilter
