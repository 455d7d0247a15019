#pragma once

#include <filesystem>
#include <optional>

#include "platform/file.hpp"
#include "platform/workshop.hpp"
#include "volfilter/volume.hpp"

namespace volfilter {

/// An output that takes its name at `commit`, in one step. Until then a file of that name stays as it was,
/// and if there is no commit nothing is left behind.
class PendingFile {
public:
    /// It gets the mode of the file that it replaces, or else the usual one, less what the readers rule out.
    PendingFile(const std::filesystem::path& path, const Readers& readers);

    File& file() { return file_; }
    /// Closes the file, and does all else that may fail but for the renaming. A file that is to replace
    /// another is on the disk by then, so that a power cut leaves one of the two whole.
    void seal();
    void commit();

private:
    std::filesystem::path target_;      // empty for a device or pipe, which is written directly
    std::optional<Workshop> workshop_;  // empty while the file has no name
    File file_;
};

/// Where an output really goes: through any link, to what that names.
std::filesystem::path output_target(const std::filesystem::path& path, const std::string& subject);

/// Gives a new file or folder the mode and the group of any that it is to replace, and keeps out all but the
/// readers.
void set_rights(int descriptor, const std::filesystem::path& target, const Readers& readers);

}  // namespace volfilter
