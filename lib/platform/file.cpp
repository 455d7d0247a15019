#include "platform/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "core/cancelling.hpp"
#include "core/text.hpp"
#include "volfilter/error.hpp"

namespace volfilter {
namespace fs = std::filesystem;
namespace {

/// Repeats a call that may move fewer bytes than asked for. Returns how many moved before the file ended.
template <class Call>
std::size_t transfer(std::size_t total, std::string_view action, const std::string& name, Call call) {
    constexpr std::size_t most_at_once = 32 << 20;
    std::size_t done = 0;
    while (done < total) {
        CancelScope::poll();
        const ssize_t moved = call(done, std::min(total - done, most_at_once));
        if (moved == 0) break;
        if (moved > 0) {
            done += moved;
        } else if (errno != EINTR) {
            fail_to(action, name);
        }
    }
    return done;
}

struct stat status_of(int descriptor, const std::string& name) {
    struct stat status {};
    if (fstat(descriptor, &status) != 0) fail_to("read", name);
    return status;
}

}  // namespace

void fail_to(std::string_view action, const std::string& name, int code) {
    throw FileError(fmt::format("cannot {} {}: {}", action, name, std::generic_category().message(code)));
}

File File::open(const fs::path& path) {
    File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC), path.string());
    if (file.descriptor_ < 0) fail_to("open", file.name_);
    if (S_ISDIR(status_of(file.descriptor_, file.name_).st_mode)) fail_to("open", file.name_, EISDIR);
    return file;
}

File File::standard_input() {
    return {fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "standard input"};
}

File File::standard_output() {
    return {fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "standard output"};
}

File File::scratch(const fs::path& folder, const std::string& name) {
    File file(-1, name.empty() ? fmt::format("a scratch file in {} (see --scratch)", folder.string()) : name);
    file.descriptor_ = ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (file.descriptor_ < 0) {  // this file system has no nameless files
        std::string path = folder / ".volfilter-XXXXXX";
        file.descriptor_ = mkostemp(path.data(), O_CLOEXEC);
        if (file.descriptor_ < 0) fail_to("create", file.name_);
        unlink(path.c_str());
    }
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
    if (::close(std::exchange(descriptor_, -1)) != 0) fail_to("write", name_);
}

std::uint64_t File::size() const {
    return status_of(descriptor_, name_).st_size;
}

bool File::is_regular() const {
    return S_ISREG(status_of(descriptor_, name_).st_mode);
}

std::size_t File::read(std::span<std::byte> into) {
    return transfer(into.size(), "read", name_, [&](std::size_t done, std::size_t count) {
        return ::read(descriptor_, &into[done], count);
    });
}

void File::write(std::span<const std::byte> bytes) {
    const auto call = [&](std::size_t done, std::size_t count) {
        return ::write(descriptor_, &bytes[done], count);
    };
    if (transfer(bytes.size(), "write", name_, call) < bytes.size()) fail_to("write", name_, ENOSPC);
}

void File::read_at(std::uint64_t offset, std::span<std::byte> into) const {
    const auto call = [&](std::size_t done, std::size_t count) {
        return pread(descriptor_, &into[done], count, static_cast<off_t>(offset + done));
    };
    if (transfer(into.size(), "read", name_, call) < into.size()) {
        throw FileError(fmt::format("{} is cut short: it ends before byte {}", name_, offset + into.size()));
    }
}

void File::write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
    const auto call = [&](std::size_t done, std::size_t count) {
        return pwrite(descriptor_, &bytes[done], count, static_cast<off_t>(offset + done));
    };
    if (transfer(bytes.size(), "write", name_, call) < bytes.size()) fail_to("write", name_, ENOSPC);
}

void File::reserve(std::uint64_t bytes) {
    if (fallocate(descriptor_, 0, 0, static_cast<off_t>(bytes)) == 0) return;
    if (errno != EOPNOTSUPP || ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0) {
        const int code = errno;
        fail_to(fmt::format("write {} to", text::format_bytes(bytes)), name_, code);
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
    if (range == MAP_FAILED) fail_to("map", name_);
    const std::shared_ptr<std::byte> pages(static_cast<std::byte*>(range),
                                           [total](std::byte* start) { munmap(start, total); });
    for (std::size_t run = 0; run < count; ++run) {
        const std::uint64_t first = (offset + run * stride) / page * page;
        const std::size_t bytes = offset + run * stride + length - first;
        std::byte* at = pages.get() + (first - base);
        if (mmap(at, bytes, PROT_READ, MAP_SHARED | MAP_FIXED, descriptor_, static_cast<off_t>(first)) ==
            MAP_FAILED) {
            fail_to("map", name_);
        }
        // A disk error shows here as an error, and not later as SIGBUS. Linux before 5.14 lacks the advice.
        if (madvise(at, bytes, MADV_POPULATE_READ) != 0 && errno == EFAULT) fail_to("read", name_, EIO);
    }
    return {pages, pages.get() + (offset - base)};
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
