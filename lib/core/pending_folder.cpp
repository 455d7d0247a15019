#include "core/pending_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "core/file.hpp"
#include "volfilter/error.hpp"

namespace volfilter {
namespace fs = std::filesystem;

PendingFolder::PendingFolder(const fs::path& path) : name_(path.string()) {
    std::error_code error;
    target_ = fs::weakly_canonical(fs::absolute(path), error);  // through a link, to what it names
    if (error) fail(error.value());
    if (!target_.has_filename()) target_ = target_.parent_path();

    struct stat existing {};
    const bool exists = stat(target_.c_str(), &existing) == 0;
    if (exists && !S_ISDIR(existing.st_mode)) fail(ENOTDIR);
    if (exists && access(target_.c_str(), W_OK) != 0) fail(errno);

    std::random_device random;
    temporary_ = target_.parent_path() / fmt::format(".volfilter-{:08x}{:08x}", random(), random());
    if (mkdir(temporary_.c_str(), 0777) != 0) fail(errno);
    if (exists) chmod(temporary_.c_str(), existing.st_mode & 07777);
}

PendingFolder::~PendingFolder() {
    // After a commit, this is the folder that was replaced.
    std::error_code ignored;
    fs::remove_all(temporary_, ignored);
}

void PendingFolder::write(const fs::path& relative, std::span<const std::byte> bytes) const {
    const fs::path path = temporary_ / relative;
    std::error_code error;
    fs::create_directories(path.parent_path(), error);
    if (error) fail(error.value());
    File file = File::create(path, "the folder " + name_);
    file.write(bytes);
    file.close();
}

void PendingFolder::commit() {
    if (std::rename(temporary_.c_str(), target_.c_str()) == 0) return;
    if (errno != ENOTEMPTY && errno != EEXIST) fail(errno);
    if (renameat2(AT_FDCWD, temporary_.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0) return;

    // Network file systems cannot exchange two names in one step.
    const fs::path aside = temporary_.string() + "-old";
    if (std::rename(target_.c_str(), aside.c_str()) != 0) fail(errno);
    if (std::rename(temporary_.c_str(), target_.c_str()) != 0) {
        const int code = errno;
        std::rename(aside.c_str(), target_.c_str());
        fail(code);
    }
    temporary_ = aside;
}

void PendingFolder::fail(int code) const {
    throw FileError(
        fmt::format("cannot write the folder {}: {}", name_, std::generic_category().message(code)));
}

}  // namespace volfilter
