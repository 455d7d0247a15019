#include "platform/pending_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "platform/readers.hpp"

namespace volfilter {
namespace fs = std::filesystem;

fs::path output_target(const fs::path& path, const std::string& subject) {
    std::error_code error;
    const fs::path target = fs::weakly_canonical(fs::absolute(path), error);
    if (error) fail_to("write", subject, error.value());
    if (access(target.c_str(), W_OK) != 0 && errno != ENOENT) fail_to("write", subject);
    // git-annex keeps its objects so. Nothing stops the superuser but this.
    if (struct stat status{}; fs::is_symlink(path, error) && stat(target.c_str(), &status) == 0 &&
                              (status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0) {
        fail_to("write", subject, EACCES);
    }
    return target.has_filename() ? target : target.parent_path();
}

void set_rights(int descriptor, const fs::path& target, const Readers& readers) {
    struct stat existing {};
    if (stat(target.c_str(), &existing) == 0) {
        // If the group is not ours to give, it loses its rights below.
        [[maybe_unused]] const int ignored = fchown(descriptor, -1, existing.st_gid);
        fchmod(descriptor, existing.st_mode & (S_ISDIR(existing.st_mode) ? 07777 : 0777));
    }
    restrict_to(intersection(readers, readers_of(target)), descriptor);
}

PendingFile::PendingFile(const fs::path& path, const Readers& readers) : file_(-1, path.string()) {
    const auto opened = [&](const fs::path& where, int flags) {
        const int descriptor = ::open(where.c_str(), flags | O_CLOEXEC, 0666);
        if (descriptor >= 0) file_ = File(descriptor, path.string());
        return descriptor >= 0;
    };
    struct stat existing {};
    if (stat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode)) {
        if (!opened(path, O_WRONLY)) fail_to("write", file_.name());
        return;
    }
    target_ = output_target(path, file_.name());
    const fs::path folder = target_.parent_path();
    Workshop::clear_dead(folder);
    // A nameless file is given its name through /proc.
    if (access("/proc/self/fd", X_OK) != 0 || !opened(folder, O_TMPFILE | O_RDWR)) {
        workshop_.emplace(folder, file_.name());
        const auto holding = Workshop::working();
        if (!opened(workshop_->work(), O_CREAT | O_EXCL | O_RDWR)) fail_to("write", file_.name());
    }
    set_rights(file_.descriptor(), target_, readers);
}

void PendingFile::seal() {
    if (file_.descriptor() < 0) return;
    if (target_.empty()) return file_.close();
    const bool replaces = access(target_.c_str(), F_OK) == 0;
    if (replaces && fsync(file_.descriptor()) != 0 && errno != EINVAL) fail_to("write", file_.name());
    if (!workshop_) {
        const fs::path named = workshop_.emplace(target_.parent_path(), file_.name()).work();
        const std::string self = fmt::format("/proc/self/fd/{}", file_.descriptor());
        const auto holding = Workshop::working();
        if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, named.c_str(), AT_SYMLINK_FOLLOW) != 0)
            fail_to("write", file_.name());
    }
    file_.close();
}

void PendingFile::commit() {
    seal();
    if (!workshop_) return;
    if (std::rename(workshop_->work().c_str(), target_.c_str()) != 0) fail_to("write", file_.name());
    workshop_.reset();
}

}  // namespace volfilter
