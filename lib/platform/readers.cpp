#include "platform/readers.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "platform/file.hpp"

namespace volfilter {
namespace {

/// With the right to read alone, so that the lists of a folder and of its files are equal. `get` is getxattr.
template <class Subject>
std::string access_list_of(ssize_t (*get)(Subject, const char*, void*, std::size_t), Subject subject) {
    std::string list(XATTR_SIZE_MAX, '\0');
    const ssize_t size = get(subject, "system.posix_acl_access", list.data(), list.size());
    list.resize(size < 0 ? 0 : size);
    for (std::size_t at = sizeof(posix_acl_xattr_header) + offsetof(posix_acl_xattr_entry, e_perm);
         at < list.size(); at += sizeof(posix_acl_xattr_entry)) {
        list[at] &= ACL_READ;
    }
    return list;
}

}  // namespace

Readers readers_of(const std::filesystem::path& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) return {};
    const bool is_folder = S_ISDIR(status.st_mode);
    if ((status.st_mode & (is_folder ? S_IXGRP : S_IRGRP)) == 0) return {false};
    if ((status.st_mode & (is_folder ? S_IXOTH : S_IROTH)) != 0) return {};
    return {false, status.st_gid, access_list_of(getxattr, path.c_str())};
}

Readers intersection(const Readers& one, const Readers& other) {
    if (one.everyone) return other;
    const bool are_alike = one.group == other.group && one.access_list == other.access_list;
    return other.everyone || are_alike ? one : Readers{false};
}

// File systems without owners or modes, such as FAT, refuse these calls, and have nothing to restrict.
void restrict_to(const Readers& readers, int descriptor) {
    struct stat status {};
    if (readers.everyone || fstat(descriptor, &status) != 0) return;
    const mode_t mode = status.st_mode & (S_ISGID | S_IRWXU | S_IRWXG);
    fchmod(descriptor, mode & ~S_IRWXG);
    if (!readers.group) return;
    if (status.st_gid != *readers.group && fchown(descriptor, -1, *readers.group) != 0) return;
    // What is made in the folder then gets that group too.
    fchmod(descriptor, S_ISDIR(status.st_mode) ? mode | S_ISGID : mode);
    if (access_list_of(fgetxattr, descriptor) != readers.access_list) fchmod(descriptor, mode & ~S_IRWXG);
}

void restrict_to(const Readers& readers, const std::filesystem::path& path) {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) fail_to("write", path);
    restrict_to(readers, File(descriptor, path).descriptor());
}

}  // namespace volfilter
