// The system calls with which the library writes, defined anew.

#undef _FORTIFY_SOURCE  // it makes some of them inline
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <filesystem>

#include "driver/faults.hpp"
#include "driver/next.hpp"

namespace {

using test::driver::Fault;

bool fails(const char* call, const std::filesystem::path& path) {
    const std::string folder = test::driver::watched_folder();
    std::error_code ignored;
    if (folder.empty() || !std::filesystem::absolute(path, ignored).string().starts_with(folder))
        return false;
    if (!strikes(Fault::Kind::write, call) && !strikes(Fault::Kind::disk, call)) return false;
    errno = ENOSPC;
    return true;
}

std::filesystem::path path_of(int descriptor) {
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

bool fails(const char* call, int descriptor) {
    if (test::driver::watched_folder().empty() || (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return false;
    const std::filesystem::path path = path_of(descriptor);
    // Nothing is written to a workshop's lock, so nothing can go wrong when it is closed.
    return path.is_absolute() && !path.filename().string().starts_with("lock") && fails(call, path);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

int open(const char* path, int flags, ...) {
    std::va_list more;
    va_start(more, flags);
    const bool makes = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
    const mode_t mode = makes ? va_arg(more, mode_t) : 0;
    va_end(more);
    return makes && fails("open", path) ? -1 : NEXT(open)(path, flags, mode);
}

ssize_t write(int descriptor, const void* bytes, size_t count) {
    return fails("write", descriptor) ? -1 : NEXT(write)(descriptor, bytes, count);
}

ssize_t pwrite(int descriptor, const void* bytes, size_t count, off_t offset) {
    return fails("pwrite", descriptor) ? -1 : NEXT(pwrite)(descriptor, bytes, count, offset);
}

int fallocate(int descriptor, int mode, off_t offset, off_t length) {
    return fails("fallocate", descriptor) ? -1 : NEXT(fallocate)(descriptor, mode, offset, length);
}

int fsync(int descriptor) {
    return fails("fsync", descriptor) ? -1 : NEXT(fsync)(descriptor);
}

int syncfs(int descriptor) noexcept {
    return fails("syncfs", path_of(descriptor)) ? -1 : NEXT(syncfs)(descriptor);
}

int close(int descriptor) {
    const bool has_failed = fails("close", descriptor);
    const int result = NEXT(close)(descriptor);
    return has_failed ? -1 : result;
}

int mkdir(const char* path, mode_t mode) noexcept {
    return fails("mkdir", path) ? -1 : NEXT(mkdir)(path, mode);
}

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) noexcept {
    return fails("linkat", to) ? -1 : NEXT(linkat)(from_folder, from, to_folder, to, flags);
}

int rename(const char* from, const char* to) noexcept {
    return fails("rename", to) ? -1 : NEXT(rename)(from, to);
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) noexcept {
    return fails("renameat2", to) ? -1 : NEXT(renameat2)(from_folder, from, to_folder, to, flags);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
