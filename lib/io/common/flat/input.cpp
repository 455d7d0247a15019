#include "io/common/flat/input.hpp"

#include "io/common/flat/bytes.hpp"
#include "io/common/messages.hpp"
#include "platform/file.hpp"
#include "platform/system.hpp"

namespace volfilter::io::flat {
namespace {

File open_file(const std::string& path) {
    if (path != "-") return File::open(path);
    if (system::is_terminal(0)) {
        throw ArgumentError("the input - is standard input, which is a terminal; pipe a NIfTI file into it");
    }
    return File::standard_input();
}

}  // namespace

Input::Input(const std::string& path) : Input(std::make_shared<File>(open_file(path)), 0) {}

Input::Input(std::shared_ptr<File> file, std::uint64_t offset)
    : file_(std::move(file)),
      fetched_(offset),
      buffer_(std::make_unique_for_overwrite<std::byte[]>(capacity)) {
    if (file_->is_regular()) size_ = file_->size();
}

const std::string& Input::name() const {
    return file_->name();
}

std::size_t Input::fetch(std::span<std::byte> into) {
    std::size_t count = 0;
    if (!size_) {
        count = file_->read(into);
    } else if (fetched_ < *size_) {
        count = std::min<std::uint64_t>(into.size(), *size_ - fetched_);
        file_->read_at(fetched_, into.first(count));
    }
    fetched_ += count;
    return count;
}

std::string_view Input::peek(std::size_t least) {
    if (ahead_.size() < least) {
        const std::span buffer(buffer_.get(), capacity);
        const std::size_t kept = ahead_.size();
        if (kept > 0) std::memmove(buffer.data(), ahead_.data(), kept);
        ahead_ = as_text(buffer.first(kept + fetch(buffer.subspan(kept))));
    }
    return ahead_;
}

std::size_t Input::read(std::span<std::byte> into) {
    const std::size_t buffered = ahead_.copy(reinterpret_cast<char*>(into.data()), into.size());
    consume(buffered);
    return buffered + fetch(into.subspan(buffered));
}

std::optional<std::string> Input::line() {
    constexpr std::size_t longest = 16 << 20;
    if (position() == 0 && peek(3).starts_with("\xef\xbb\xbf")) consume(3);
    if (peek().empty()) return std::nullopt;
    std::string text;
    while (!text.ends_with('\n') && !peek().empty()) {
        const std::size_t count = std::min(ahead_.find('\n'), ahead_.size() - 1) + 1;
        text += ahead_.substr(0, count);
        consume(count);
        if (text.size() > longest) refuse("{} has a bad header: a line is longer than 16MiB", name());
    }
    while (text.ends_with('\n') || text.ends_with('\r')) text.pop_back();
    return text;
}

std::string_view Input::word(std::string_view separators) {
    constexpr std::size_t longest = 1024;
    while (!peek().empty() && separators.find(ahead_[0]) != std::string_view::npos) consume(1);
    std::string_view found = peek(longest).substr(0, longest);
    found = found.substr(0, found.find_first_of(separators));
    consume(found.size());
    return found;
}

bool file_exists(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored);
}

}  // namespace volfilter::io::flat
