#include "device/programs/includes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "core/text.hpp"
#include "platform/file.hpp"

namespace volfilter {
namespace {

constexpr std::size_t max_source_bytes = 16 << 20;

/// As a C string literal, whatever it holds.
std::string literal(std::string_view name) {
    std::string result = "\"";
    for (const char c : name) {
        const bool special = c == '"' || c == '\\' || c == '?' || static_cast<unsigned char>(c) < ' ';
        result += special ? fmt::format("\\{:03o}", static_cast<unsigned char>(c)) : std::string(1, c);
    }
    return result + '"';
}

/// The text between the quotes of a `literal`.
std::string unescaped(std::string_view inner) {
    std::string name;
    for (std::size_t i = 0; i < inner.size(); ++i) {
        const bool octal = inner[i] == '\\' && i + 3 < inner.size();
        name +=
            octal ? static_cast<char>((inner[i + 1] & 7) << 6 | (inner[i + 2] & 7) << 3 | (inner[i + 3] & 7))
                  : inner[i];
        i += octal ? 3 : 0;
    }
    return name;
}

/// What follows `#name` on a line.
std::optional<std::string_view> directive(std::string_view line, std::string_view name) {
    line = text::trim(line);
    if (!line.starts_with('#')) return std::nullopt;
    line = text::trim(line.substr(1));
    if (!line.starts_with(name)) return std::nullopt;
    return text::trim(line.substr(name.size()));
}

/// Whether a block comment is open at the end of a line.
bool comment_open_after(std::string_view line, bool open) {
    for (std::size_t i = 0; i + 1 < line.size(); ++i) {
        const std::string_view pair = line.substr(i, 2);
        if (!open && pair == "//") break;
        if (pair == (open ? "*/" : "/*")) {
            open = !open;
            ++i;
        }
    }
    return open;
}

class Expander {
public:
    detail::ExpandedSource result;

    void add_file(const std::string& name, std::string_view content) {
        if (std::find(open_files_.begin(), open_files_.end(), name) != open_files_.end()) return;
        if (open_files_.size() > 64 || result.text.size() > max_source_bytes) {
            throw ArgumentError(
                fmt::format("the includes of {} nest too deep, or pass 16MiB", open_files_[0]));
        }
        open_files_.push_back(name);
        if (content.starts_with("\xEF\xBB\xBF")) content.remove_prefix(3);

        bool guarded = false;
        bool in_comment = false;
        int number = 1;
        mark_line(number, name);
        for (const std::string_view line : text::split(content, '\n')) {
            ++number;
            const auto included = in_comment ? std::nullopt : directive(line, "include");
            if (!in_comment && !guarded && directive(line, "pragma") == "once") {
                guarded = true;
                result.text += fmt::format("#ifndef VF_ONCE_{0:x}\n#define VF_ONCE_{0:x}\n",
                                           std::hash<std::string>{}(name));
                mark_line(number, name);
            } else if (included && include(*included, name)) {
                mark_line(number, name);
                renumber_ = true;
            } else {
                result.complete = result.complete && !included;
                result.text.append(line).push_back('\n');
                // The compiler has skipped our #line too if it skipped the include.
                const bool branch_ends = directive(line, "endif") || directive(line, "el");
                if (renumber_ && branch_ends && !in_comment && !text::trim(line).ends_with('\\') &&
                    !comment_open_after(line, false)) {
                    mark_line(number, name);
                }
                in_comment = comment_open_after(line, in_comment);
            }
        }
        if (guarded) result.text += "#endif\n";
        open_files_.pop_back();
    }

private:
    void mark_line(int number, const std::string& name) {
        result.text += fmt::format("#line {} {}\n", number, literal(name));
    }

    bool include(std::string_view operand, const std::string& from) {
        const std::size_t end = operand.find_first_of("\">", 1);
        if (end == std::string_view::npos) return false;
        const std::string name(operand.substr(1, end - 1));
        const std::filesystem::path beside =
            (std::filesystem::path(from).parent_path() / name).lexically_normal();
        std::error_code ignored;
        if (operand[0] == '"' && std::filesystem::is_regular_file(beside, ignored)) {
            result.files.push_back(beside.string());
            add_file(beside.string(), read_small_file(beside, max_source_bytes));
            return true;
        }
        const std::optional<std::string_view> embedded = detail::embedded_file(name);
        if (embedded) add_file("<" + name + ">", *embedded);
        return embedded.has_value();
    }

    std::vector<std::string> open_files_;
    bool renumber_ = false;
};

}  // namespace

detail::ExpandedSource detail::expand_includes(const KernelSource& source) {
    Expander expander;
    expander.add_file(source.file_name, source.text);
    return std::move(expander.result);
}

std::string detail::with_own_lines(std::string_view log, std::string_view expanded) {
    const std::vector<std::string_view> source = text::split(expanded, '\n');
    std::string result;
    for (std::string_view line : text::split(log, '\n')) {
        const std::vector<std::string_view> fields = text::split(line, ':');
        const std::int64_t number =
            fields.size() > 2 && fields[0] == "<kernel>" ? text::to_integer(fields[1]).value_or(0) : 0;
        for (std::int64_t mark = std::min(number - 1, std::ssize(source)); mark > 0; --mark) {
            const std::vector<std::string_view> parts = text::split(source[mark - 1], '"');
            const auto first = text::to_integer(directive(parts[0], "line").value_or(""));
            if (!first || parts.size() != 3) continue;
            result += fmt::format("{}:{}", unescaped(parts[1]), *first + number - mark - 1);
            line.remove_prefix(fields[0].size() + 1 + fields[1].size());
            break;
        }
        result.append(line).push_back('\n');
    }
    return std::string(text::trim(result));
}

KernelSource KernelSource::from_file(const std::string& path, std::string options) {
    std::string content = read_small_file(path, max_source_bytes);
    if (content.find('\0') != std::string::npos) {
        throw FileError(fmt::format("{} is not UTF-8 text; save it as UTF-8 or ASCII", path));
    }
    return {std::move(content), path, std::move(options)};
}

}  // namespace volfilter
