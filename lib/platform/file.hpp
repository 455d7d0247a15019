#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace volfilter {

/// An open file. Every failure is a FileError that gives the file's name and the system's reason.
class File {
public:
    static File open(const std::filesystem::path& path);
    static File standard_input();
    static File standard_output();
    /// A file with no name, which the system removes however the process ends. Errors call it `name`, if that
    /// is given.
    static File scratch(const std::filesystem::path& folder, const std::string& name = {});

    /// Takes over a descriptor, or -1.
    File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    ~File();

    const std::string& name() const { return name_; }
    int descriptor() const { return descriptor_; }
    std::uint64_t size() const;
    /// False for pipes and terminals, which serve only `read` and `write`.
    bool is_regular() const;

    /// Goes on from the last call. Returns fewer bytes than asked for only at the end of the file.
    std::size_t read(std::span<std::byte> into);
    void write(std::span<const std::byte> bytes);

    /// Throws if the file ends first.
    void read_at(std::uint64_t offset, std::span<std::byte> into) const;
    void write_at(std::uint64_t offset, std::span<const std::byte> bytes);

    /// Network file systems report a full disk only here.
    void close();

    /// Sets the size and claims the disk space, so that a full disk shows now.
    void reserve(std::uint64_t bytes);

    /// Maps `count` runs of `length` bytes, `stride` apart, read-only, and reads them in. The result points
    /// at the first; the others keep their distances. What lies between them takes no memory.
    std::shared_ptr<const std::byte> map(std::uint64_t offset, std::size_t length, std::size_t stride = 0,
                                         std::size_t count = 1) const;

private:
    int descriptor_;
    std::string name_;
};

/// Throws a FileError such as "cannot write NAME: No space left on device".
[[noreturn]] void fail_to(std::string_view action, const std::string& name, int code = errno);

/// The whole of a small file. Refuses one of more than `limit` bytes.
std::string read_small_file(const std::filesystem::path& path, std::size_t limit);

}  // namespace volfilter
