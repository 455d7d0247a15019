#include "core/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "core/text.hpp"
#include "volfilter/error.hpp"

namespace volfilter {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void fail(std::string_view action, const std::string& name, int code = errno) {
    throw FileError(fmt::format("cannot {} {}: {}", action, name, std::generic_category().message(code)));
}

/// Repeats a call that may move fewer bytes than asked for. Returns how many moved before the file ended.
template <class Call>
std::size_t transfer(std::size_t total, std::string_view action, const std::string& name, Call call) {
    std::size_t done = 0;
    while (done < total) {
        const ssize_t moved = call(done);
        if (moved == 0) break;
        if (moved > 0) {
            done += moved;
        } else if (errno != EINTR) {
            fail(action, name);
        }
    }
    return done;
}

struct stat status_of(int descriptor, const std::string& name) {
    struct stat status {};
    if (fstat(descriptor, &status) != 0) fail("read", name);
    return status;
}

fs::path unused_name(const fs::path& folder) {
    std::random_device random;
    return folder / fmt::format(".volfilter-{:08x}{:08x}", random(), random());
}

/// A new file in `folder`. It has no name unless the file system needs one, which then goes to `named`.
int create_in(const fs::path& folder, mode_t mode, fs::path& named) {
    if (access("/proc/self/fd", X_OK) == 0) {  // through which a nameless file is given its name
        const int descriptor = ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
        if (descriptor >= 0) return descriptor;
    }
    named = unused_name(folder);
    return ::open(named.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
}

}  // namespace

File File::open(const fs::path& path) {
    File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC), path.string());
    if (file.descriptor_ < 0) fail("open", file.name_);
    if (S_ISDIR(status_of(file.descriptor_, file.name_).st_mode)) fail("open", file.name_, EISDIR);
    return file;
}

File File::create(const fs::path& path, const std::string& name) {
    File file(-1, name);
    file.descriptor_ = ::open(path.c_str(), O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0666);
    if (file.descriptor_ < 0) fail("write", name);
    return file;
}

File File::standard_input() {
    return {fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "standard input"};
}

File File::standard_output() {
    return {fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "standard output"};
}

File File::scratch(const fs::path& folder, const std::string& name) {
    fs::path named;
    File file(-1, name.empty() ? fmt::format("a scratch file in {} (see --scratch)", folder.string()) : name);
    file.descriptor_ = create_in(folder, 0600, named);
    if (file.descriptor_ < 0) fail("create", file.name_);
    if (!named.empty()) unlink(named.c_str());
    return file;
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(name_, other.name_);
    return *this;
}

File::~File() {
    if (descriptor_ >= 0) ::close(descriptor_);
}

void File::close() {
    if (::close(std::exchange(descriptor_, -1)) != 0) fail("write", name_);
}

std::uint64_t File::size() const {
    return status_of(descriptor_, name_).st_size;
}

bool File::is_regular() const {
    return S_ISREG(status_of(descriptor_, name_).st_mode);
}

std::size_t File::read(std::span<std::byte> into) {
    return transfer(into.size(), "read", name_,
                    [&](std::size_t done) { return ::read(descriptor_, &into[done], into.size() - done); });
}

void File::write(std::span<const std::byte> bytes) {
    const auto call = [&](std::size_t done) {
        return ::write(descriptor_, &bytes[done], bytes.size() - done);
    };
    if (transfer(bytes.size(), "write", name_, call) < bytes.size()) fail("write", name_, ENOSPC);
}

void File::read_at(std::uint64_t offset, std::span<std::byte> into) const {
    const auto call = [&](std::size_t done) {
        return pread(descriptor_, &into[done], into.size() - done, static_cast<off_t>(offset + done));
    };
    if (transfer(into.size(), "read", name_, call) < into.size()) {
        throw FileError(fmt::format("{} is cut short: it ends before byte {}", name_, offset + into.size()));
    }
}

void File::write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
    const auto call = [&](std::size_t done) {
        return pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    };
    if (transfer(bytes.size(), "write", name_, call) < bytes.size()) fail("write", name_, ENOSPC);
}

void File::reserve(std::uint64_t bytes) {
    if (fallocate(descriptor_, 0, 0, static_cast<off_t>(bytes)) == 0) return;
    if (errno != EOPNOTSUPP || ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0) {
        const int code = errno;
        fail(fmt::format("write {} to", text::format_bytes(bytes)), name_, code);
    }
}

std::shared_ptr<const std::byte> File::map(std::uint64_t offset, std::size_t length, std::size_t stride,
                                           std::size_t count) const {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    if (count > 1 && stride < length + 2 * page) return map(offset, stride * (count - 1) + length);

    const std::uint64_t base = offset / page * page;
    const std::uint64_t end = offset + stride * (count - 1) + length;
    if (size() < end) throw FileError(fmt::format("{} is cut short: it ends before byte {}", name_, end));

    // Each run is a mapping of its own, or the kernel would map the pages around it too.
    const std::size_t total = end - base;
    void* range = mmap(nullptr, total, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED) fail("map", name_);
    const std::shared_ptr<std::byte> pages(static_cast<std::byte*>(range),
                                           [total](std::byte* start) { munmap(start, total); });
    for (std::size_t run = 0; run < count; ++run) {
        const std::uint64_t first = (offset + run * stride) / page * page;
        const std::size_t bytes = offset + run * stride + length - first;
        std::byte* at = pages.get() + (first - base);
        if (mmap(at, bytes, PROT_READ, MAP_SHARED | MAP_FIXED, descriptor_, static_cast<off_t>(first)) ==
            MAP_FAILED) {
            fail("map", name_);
        }
        // A disk error shows here as an error, and not later as SIGBUS. Linux before 5.14 lacks the advice.
        if (madvise(at, bytes, MADV_POPULATE_READ) != 0 && errno == EFAULT) fail("read", name_, EIO);
    }
    return {pages, pages.get() + (offset - base)};
}

PendingFile::PendingFile(const fs::path& path) : file_(-1, path.string()) {
    struct stat existing {};
    const bool exists = stat(path.c_str(), &existing) == 0;
    if (exists && !S_ISREG(existing.st_mode)) {
        file_.descriptor_ = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
    } else {
        if (exists && access(path.c_str(), W_OK) != 0) fail("write", file_.name_);
        std::error_code error;
        target_ = fs::weakly_canonical(fs::absolute(path), error);  // through a link, to what it names
        if (error) fail("write", file_.name_, error.value());
        file_.descriptor_ = create_in(target_.parent_path(), 0666, temporary_);
        if (exists && file_.descriptor_ >= 0) fchmod(file_.descriptor_, existing.st_mode & 0777);
    }
    if (file_.descriptor_ < 0) fail("write", file_.name_);
}

PendingFile::~PendingFile() {
    if (!temporary_.empty()) unlink(temporary_.c_str());
}

void PendingFile::seal() {
    if (file_.descriptor_ < 0) return;
    if (!target_.empty() && temporary_.empty()) {
        temporary_ = unused_name(target_.parent_path());
        const std::string self = fmt::format("/proc/self/fd/{}", file_.descriptor_);
        if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
            fail("write", file_.name_);
        }
    }
    file_.close();
}

void PendingFile::commit() {
    seal();
    if (!target_.empty() && rename(temporary_.c_str(), target_.c_str()) != 0) fail("write", file_.name_);
    temporary_.clear();
}

std::string read_small_file(const fs::path& path, std::size_t limit) {
    File file = File::open(path);
    const std::uint64_t size = file.is_regular() ? file.size() : limit;
    if (size > limit) {
        throw FileError(
            fmt::format("{} is larger than the limit of {}", file.name(), text::format_bytes(limit)));
    }
    std::string content(size, '\0');
    content.resize(file.read(std::as_writable_bytes(std::span(content))));
    return content;
}

}  // namespace volfilter
