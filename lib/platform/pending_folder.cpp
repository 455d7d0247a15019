#include "platform/pending_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "platform/pending_file.hpp"

namespace volfilter {
namespace fs = std::filesystem;

PendingFolder::PendingFolder(const fs::path& path, const Readers& readers, const fs::path& site)
    : name_("the folder " + path.string()),
      target_(output_target(path, name_)),
      workshop_(site.empty() ? target_.parent_path() : site, name_),
      root_(-1, name_) {
    struct stat existing {};
    if (stat(target_.c_str(), &existing) == 0 && !S_ISDIR(existing.st_mode)) fail_to("write", name_, ENOTDIR);
    Workshop::clear_dead(site.empty() ? target_.parent_path() : site);

    const auto holding = Workshop::working();
    const fs::path root = workshop_.work();
    const int descriptor = mkdir(root.c_str(), 0777) == 0 ? ::open(root.c_str(), O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0) fail_to("write", name_);
    root_ = File(descriptor, name_);
    set_rights(descriptor, target_, readers);
    mode_ = fs::status(root).permissions() & fs::perms::all;
}

void PendingFolder::write(const fs::path& relative, std::span<const std::byte> bytes) const {
    const auto holding = Workshop::working();
    const auto mode = static_cast<mode_t>(mode_);
    fs::path path = workshop_.work();
    const bool has_folder = access((path / relative.parent_path()).c_str(), F_OK) == 0;
    for (const fs::path& folder : relative.parent_path()) {
        path /= folder;
        if (!has_folder && mkdir(path.c_str(), mode) != 0 && errno != EEXIST) fail_to("write", name_);
    }
    path /= relative.filename();
    const int descriptor = ::open(path.c_str(), O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, mode & 0666);
    if (descriptor < 0) fail_to("write", name_);
    File file(descriptor, name_);
    file.write(bytes);
    file.close();
}

void PendingFolder::seal() {
    if (root_.descriptor() < 0) return;
    // One call for the whole file system takes less time than one for each of thousands of chunks.
    if (access(target_.c_str(), F_OK) == 0 && syncfs(root_.descriptor()) != 0) fail_to("write", name_);
    root_.close();
}

void PendingFolder::commit() {
    seal();
    // The workshop takes with it whichever folder is in it at the end.
    const fs::path work = workshop_.work();
    if (std::rename(work.c_str(), target_.c_str()) == 0) return;
    if (errno != ENOTEMPTY && errno != EEXIST) fail_to("write", name_);
    if (renameat2(AT_FDCWD, work.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0) return;

    // Network file systems cannot exchange two names in one step.
    const fs::path aside = workshop_.replaced() / target_.filename();
    if (mkdir(workshop_.replaced().c_str(), S_IRWXU) != 0 ||
        std::rename(target_.c_str(), aside.c_str()) != 0 || std::rename(work.c_str(), target_.c_str()) != 0) {
        fail_to("write", name_);
    }
    std::error_code ignored;
    fs::rename(aside, work, ignored);  // so that no half-deleted folder is ever put back
}

}  // namespace volfilter
