#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace volfilter {

/// An open file. Every failure is a FileError that gives the file's name and the system's reason.
class File {
public:
    static File open(const std::filesystem::path& path);
    /// For writing, in place of any file of that name. Errors call it `name`.
    static File create(const std::filesystem::path& path, const std::string& name);
    static File standard_input();
    static File standard_output();
    /// A file with no name, which the system removes however the process ends. Errors call it `name`, if that
    /// is given.
    static File scratch(const std::filesystem::path& folder, const std::string& name = {});

    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    ~File();

    const std::string& name() const { return name_; }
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
    friend class PendingFile;
    File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

    int descriptor_;
    std::string name_;
};

/// An output that takes its name at `commit`, in one step. Until then a file of that name stays as it was,
/// and if there is no commit nothing is left behind.
class PendingFile {
public:
    explicit PendingFile(const std::filesystem::path& path);
    ~PendingFile();
    PendingFile(const PendingFile&) = delete;
    PendingFile& operator=(const PendingFile&) = delete;

    File& file() { return file_; }
    /// Closes the file, and does all else that may fail but for the renaming.
    void seal();
    void commit();

private:
    std::filesystem::path target_;     // empty for a device or pipe, which is written directly
    std::filesystem::path temporary_;  // empty while the file has no name
    File file_;
};

/// The whole of a small file. Refuses one of more than `limit` bytes.
std::string read_small_file(const std::filesystem::path& path, std::size_t limit);

}  // namespace volfilter
