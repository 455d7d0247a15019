#include "io/common/flat/text_header.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "io/common/flat/common.hpp"
#include "io/common/messages.hpp"
#include "io/common/references.hpp"

namespace volfilter::io::flat {

void Fields::add(std::string_view name, std::string_view value) {
    const auto [entry, added] = values_.try_emplace(text::lower(name), text::trim(value));
    if (!added && entry->second != text::trim(value)) {
        refuse("{} has a bad header: it gives '{}' twice, as '{}' and '{}'", file_, printable(name),
               printable(entry->second), printable(text::trim(value)));
    }
}

bool Fields::has(std::string_view name) const {
    return values_.contains(text::lower(name));
}

const std::string& Fields::text(std::string_view name) const {
    const auto found = values_.find(text::lower(name));
    if (found == values_.end()) refuse("{} is cut short, or its header lacks the field '{}'", file_, name);
    return found->second;
}

void Fields::reject(std::string_view name, std::string_view expected) const {
    refuse("{} has a bad header: '{}' is '{}', and should be {}", file_, name, printable(text(name)),
           expected);
}

std::vector<double> Fields::numbers(std::string_view name, std::size_t count) const {
    const std::vector<std::string_view> words = text::words(text(name));
    std::vector<double> values;
    for (const std::string_view word : words) {
        if (const auto value = text::to_number(word)) values.push_back(*value);
    }
    if (words.size() != count || values.size() != count) {
        reject(name, fmt::format("{} numbers with decimal points, and spaces between them", count));
    }
    return values;
}

std::vector<double> Fields::first_numbers(std::string_view name, std::size_t count) const {
    std::vector<double> values = numbers(name, std::max(count, text::words(text(name)).size()));
    values.resize(count);
    return values;
}

std::vector<std::int64_t> Fields::integers(std::string_view name, std::size_t count, std::int64_t least,
                                           std::int64_t most) const {
    const std::vector<std::string_view> words = text::words(text(name));
    std::vector<std::int64_t> values;
    for (const std::string_view word : words) {
        const double value = text::to_number(word).value_or(0.5);  // some writers give "64.0"
        if (!(value >= static_cast<double>(least) && value <= static_cast<double>(most))) continue;
        const auto whole = static_cast<std::int64_t>(value);
        if (static_cast<double>(whole) == value) values.push_back(whole);
    }
    if (words.size() != count || values.size() != count) {
        reject(name,
               fmt::format("{} whole number{} from {} to {}", count, count == 1 ? "" : "s", least, most));
    }
    return values;
}

Input open_text_header(const std::string& path) {
    Input input(path);
    if (!input.size())
        refuse("{} is a pipe, which can carry only NIfTI or raw voxels; save it to a file", path);
    const std::string_view start = input.peek(2).substr(0, 2);
    if (start.empty()) refuse("{} is empty", path);
    if (start == "\x1f\x8b")
        refuse("{} is gzipped as a whole, which its format does not allow; unpack it first", path);
    if (start == "\xff\xfe" || start == "\xfe\xff") refuse("{} is UTF-16 text; save it as UTF-8", path);
    const std::string_view ahead = input.peek();
    if (ahead.find('\r') != std::string_view::npos && ahead.find('\n') == std::string_view::npos) {
        refuse("{} ends its lines with CR alone; save it with LF or CRLF", path);
    }
    return input;
}

std::string beside(const std::string& header, std::string_view name, const ReadOptions& options) {
    if (name.size() > 2 && name.starts_with('"') && name.ends_with('"'))
        name = name.substr(1, name.size() - 2);
    std::string path = referenced_path(header, name, options);
    if (file_exists(path)) return path;
    if (printable(name, path.size()) != name)
        refuse("{} names the data file '{}', which is missing", header, printable(name));
    std::string from_windows(name);
    std::ranges::replace(from_windows, '\\', '/');
    path = referenced_path(header, from_windows, options);
    if (!file_exists(path)) refuse("{} names the data file {}, which is missing", header, path);
    return path;
}

std::vector<std::string> numbered_files(const std::string& header, std::string_view pattern,
                                        std::int64_t first, std::int64_t step, std::int64_t count,
                                        const ReadOptions& options) {
    const std::size_t percent = pattern.find('%');
    const std::size_t letter = percent == none ? none : pattern.find_first_not_of("0123456789.", percent + 1);
    if (letter == none || letter > percent + 4 || std::string_view("diu").find(pattern[letter]) == none) {
        refuse("{} has a bad header: the pattern '{}' needs a number such as %d or %03d", header,
               printable(pattern));
    }
    const std::string_view digits = pattern.substr(percent + 1, letter - percent - 1);
    const bool zeros = digits.starts_with('0') || digits.starts_with('.');
    const std::int64_t width = text::to_integer(digits.substr(digits.find('.') + 1)).value_or(1);

    std::vector<std::string> paths;
    for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t number = first + i * step;
        const std::string spelled =
            zeros ? fmt::format("{:0{}}", number, width) : fmt::format("{:{}}", number, width);
        paths.push_back(beside(
            header, fmt::format("{}{}{}", pattern.substr(0, percent), spelled, pattern.substr(letter + 1)),
            options));
    }
    return paths;
}

Destination detached(const std::string& header, std::size_t extension_length,
                     std::string_view data_extension) {
    Destination destination{header, replace_extension(header, extension_length, data_extension)};
    if (data_file_name(destination).find_first_of("%\r\n") != std::string::npos) {
        throw ArgumentError(
            fmt::format("a header cannot name a data file with % or a line break, as {} would; "
                        "choose another name",
                        printable(header, 400)));
    }
    return destination;
}

std::string data_file_name(const Destination& destination) {
    const std::string name = destination.data_path.substr(destination.data_path.rfind('/') + 1);
    // Readers drop leading spaces and separators, and take these words for keywords.
    const bool ambiguous = name.find_first_of(" \t=:") == 0 || text::lower(name).starts_with("list");
    return ambiguous ? "./" + name : name;
}

std::string number_text(double value) {
    return fmt::format("{}", value + 0.0);  // never -0
}

std::string column_text(const Affine& affine, int column, std::string_view separator) {
    return fmt::format("{1}{0}{2}{0}{3}", separator, number_text(affine[0][column]),
                       number_text(affine[1][column]), number_text(affine[2][column]));
}

void pad_header(std::string& header, std::size_t position) {
    header.insert(position, -header.size() & 63, ' ');
}

}  // namespace volfilter::io::flat
