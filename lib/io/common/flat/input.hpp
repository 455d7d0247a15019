#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace volfilter {
class File;
}

namespace volfilter::io::flat {

/// Reads a file or pipe forwards, through a buffer.
class Input {
public:
    static constexpr std::size_t capacity = 64 << 10;

    /// "-" is standard input.
    explicit Input(const std::string& path);
    /// `offset` must be 0 for a pipe.
    Input(std::shared_ptr<File> file, std::uint64_t offset);

    const std::shared_ptr<File>& file() const { return file_; }
    const std::string& name() const;
    /// Empty for a pipe.
    std::optional<std::uint64_t> size() const { return size_; }
    std::uint64_t position() const { return fetched_ - ahead_.size(); }

    /// The bytes ahead, valid until the next call: at least `least` of them, unless the file ends first.
    std::string_view peek(std::size_t least = 1);
    void consume(std::size_t count) { ahead_.remove_prefix(count); }
    /// Returns fewer bytes than asked for only at the end of the file.
    std::size_t read(std::span<std::byte> into);

    /// The next line, without its LF or CRLF or the file's byte order mark. Empty at the end of the file.
    std::optional<std::string> line();
    /// The next run of characters between `separators`, valid until the next call. Empty at the end.
    std::string_view word(std::string_view separators = " \t\r\n\f\v");

private:
    std::size_t fetch(std::span<std::byte> into);

    std::shared_ptr<File> file_;
    std::optional<std::uint64_t> size_;
    std::uint64_t fetched_ = 0;
    std::unique_ptr<std::byte[]> buffer_;
    std::string_view ahead_;
};

bool file_exists(const std::string& path);

}  // namespace volfilter::io::flat
