#include "filters/shape/label_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "core/text.hpp"
#include "platform/encodings.hpp"
#include "platform/file.hpp"
#include "volfilter/filters/measurement.hpp"

namespace volfilter::shape {
namespace {

struct NameRow {
    std::size_t line = 0;
    std::string_view text;
    std::vector<std::string> cells;
    bool has_open_quote = false;
};
using NameRows = std::vector<NameRow>;

/// Titles and headings may stand before the first label, but a file that goes on so is no table.
constexpr std::size_t most_titles = 20;

[[noreturn]] void refuse_row(const NameRow& row, std::string_view why) {
    throw FileError(fmt::format("line {} {}: {:.80}", row.line, why, row.text));
}

/// "Label ID" and "label_id" are alike.
std::string plain_heading(std::string_view heading) {
    std::string plain = text::lower(heading);
    std::erase_if(plain, [](char c) { return c < 'a' || c > 'z'; });
    return plain;
}

bool is_colour(std::string_view cell) {
    return cell.starts_with('#') && (cell.size() == 7 || cell.size() == 9) &&
           cell.find_first_not_of("0123456789abcdefABCDEF", 1) == std::string_view::npos;
}

/// Reads the cell that begins at `at`, up to its separator or the end of its line. Quotes are as in RFC 4180.
void read_cell(std::string_view text, std::size_t& at, char separator, NameRow& row) {
    const auto is_blank = [&](char c) { return c == ' ' || (c == '\t' && separator != '\t'); };
    const auto ends_cell = [&](char c) {
        return c == '\n' || c == separator || (separator == ' ' && c == '\t');
    };
    while (at < text.size() && is_blank(text[at])) ++at;
    std::string cell;
    if (at < text.size() && text[at] == '"') {
        for (++at;; cell += text[at++]) {
            row.has_open_quote = at == text.size() || (separator == ' ' && text[at] == '\n');
            if (row.has_open_quote || (text[at] == '"' && !text.substr(++at).starts_with('"'))) break;
        }
    }
    while (at < text.size() && !ends_cell(text[at])) cell += text[at++];
    if (separator != ' ' || !cell.empty()) row.cells.emplace_back(text::trim(cell));
}

/// Without comments and empty rows. A space stands for any run of spaces and tabs.
NameRows rows_of(std::string_view text, char separator) {
    NameRows rows;
    for (std::size_t at = 0, line = 1; at < text.size(); ++at, ++line) {
        const std::size_t begin = at;
        const std::size_t end = std::min(text.find('\n', at), text.size());
        NameRow row{line, text::trim(text.substr(at, end - at)), {}};
        // A table may also begin with a column of colours, or with one that is headed "#".
        const std::string_view first = row.text.substr(0, row.text.find(separator));
        const bool is_cell = separator != ' ' && first != row.text && (first == "#" || is_colour(first));
        if (row.text.starts_with('#') && !is_cell) {
            at = end;
            continue;
        }
        for (read_cell(text, at, separator, row); at < text.size() && text[at] != '\n';)
            read_cell(text, ++at, separator, row);
        line += std::ranges::count(text.substr(begin, at - begin), '\n');
        if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
    }
    return rows;
}

bool has_label(const NameRow& row, std::size_t column) {
    return column < row.cells.size() && to_label(row.cells[column]);
}

/// From the first that has a label in that column. Empty if none does.
std::span<const NameRow> entries_of(const NameRows& rows, std::size_t column) {
    for (std::size_t i = 0; i < std::min(rows.size(), most_titles); ++i) {
        if (has_label(rows[i], column)) return std::span(rows).subspan(i);
    }
    return {};
}

template <class NameOf>
Names names_of(std::span<const NameRow> rows, std::size_t label_column, NameOf name_of) {
    Names names;
    for (const NameRow& row : rows) {
        if (row.has_open_quote) refuse_row(row, "has a quote that does not end");
        const auto label = label_column < row.cells.size() ? to_label(row.cells[label_column]) : std::nullopt;
        if (!label) refuse_row(row, "has no whole number for its label");
        add_name(names, *label, name_of(row));
    }
    return names;
}

/// BIDS writes "n/a" for nothing, and an apostrophe keeps a spreadsheet from running a name.
std::string_view name_at(const NameRow& row, std::size_t column) {
    if (column >= row.cells.size() || row.cells[column] == "n/a") return {};
    const std::string_view cell = row.cells[column];
    return cell.substr(cell.starts_with('\'') && cell.find_first_of("=+-@") == 1 ? 1 : 0);
}

/// Throws if something stands where no column is, since a separator within a name would have cut that short.
void require_columns(const NameRow& row, std::size_t columns) {
    if (row.cells.size() > columns &&
        !std::ranges::all_of(std::span(row.cells).subspan(columns), &std::string::empty))
        refuse_row(row, "has too many columns; put quotes around a name that holds their separator");
}

/// The column of whole numbers, if there is just one and it has words above it.
std::vector<std::size_t> sole_column_of_labels(const NameRow& heading, std::span<const NameRow> rows) {
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < heading.cells.size(); ++i) {
        if (has_label(rows.front(), i)) found.push_back(i);
    }
    if (found.size() != 1 || plain_heading(heading.cells[found.front()]).empty()) return {};
    return found;
}

std::optional<Names> names_under(const NameRow& heading, std::span<const NameRow> rows, char separator) {
    std::vector<std::size_t> labels;
    std::optional<std::size_t> names;
    for (std::size_t i = 0; i < heading.cells.size(); ++i) {
        if (heads_labels(heading.cells[i]) && has_label(rows.front(), i)) {
            labels.push_back(i);
        } else if (heads_names(heading.cells[i]) > (names ? heads_names(heading.cells[*names]) : 0)) {
            names = i;
        }
    }
    if (labels.empty() && separator != ' ') labels = sole_column_of_labels(heading, rows);
    if (labels.empty() || !names || labels.front() == *names) return std::nullopt;
    return names_of(rows, labels.front(), [&](const NameRow& row) {
        require_columns(row, heading.cells.size());
        for (const std::size_t other : labels) {
            if (!has_label(row, other) || to_label(row.cells[other]) == to_label(row.cells[labels.front()]))
                continue;
            throw FileError(fmt::format("either '{}' or '{}' may hold the labels; remove the other column",
                                        heading.cells[labels.front()], heading.cells[other]));
        }
        return name_at(row, *names);
    });
}

/// A table whose columns say what they hold, as BIDS's dseg.tsv does.
std::optional<Names> names_with_heading(const NameRows& rows, char separator) {
    for (std::size_t i = 0; i + 1 < std::min(rows.size(), most_titles) && !has_label(rows[i], 0); ++i) {
        // Where words are the cells, a heading may have several for a column, and so may a name.
        if (separator == ' ' && rows[i].cells.size() != rows[i + 1].cells.size()) continue;
        if (separator == ' ' && rows[i].cells.size() == 2 && has_label(rows[i + 1], 0)) continue;
        if (auto names = names_under(rows[i], std::span(rows).subspan(i + 1), separator)) return names;
    }
    return std::nullopt;
}

bool is_number(const std::string& word) {
    return text::to_number(word).has_value();
}

/// ITK-SNAP's lines are a label, six numbers for its looks, and its name in quotes.
std::optional<Names> names_of_snap(std::span<const NameRow> rows) {
    const auto fits = [](const NameRow& row) {
        return row.cells.size() >= 7 && std::all_of(row.cells.begin(), row.cells.begin() + 7, is_number) &&
               row.text.find('"') < row.text.rfind('"');
    };
    if (!fits(rows.front())) return std::nullopt;
    return names_of(rows, 0, [&](const NameRow& row) {
        if (!fits(row)) refuse_row(row, "is not like the others of ITK-SNAP's label file");
        const std::size_t first = row.text.find('"') + 1;
        return row.text.substr(first, row.text.rfind('"') - first);
    });
}

/// The lines of FreeSurfer and 3D Slicer are a label, its name, and three or four numbers for its colour. A
/// fifth may be a type of tissue.
std::optional<Names> names_of_colour_table(std::span<const NameRow> rows) {
    const auto words_of = [](const NameRow& row) {
        const auto comment =
            std::ranges::find_if(row.cells, [](const auto& word) { return word.starts_with('#'); });
        return std::span(row.cells.begin(), comment);
    };
    const auto numbers_of = [&](const NameRow& row) {
        const auto words = words_of(row);
        std::size_t count = 0;
        while (count + 2 < words.size() && is_number(words[words.size() - 1 - count])) ++count;
        return count;
    };
    const auto fitting =
        std::ranges::count_if(rows, [&](const NameRow& row) { return numbers_of(row) >= 3; });
    if (2 * static_cast<std::size_t>(fitting) <= rows.size()) return std::nullopt;
    std::size_t numbers = 5;
    for (const NameRow& row : rows) {
        if (!has_label(row, 0) || numbers_of(row) < 3) refuse_row(row, "is not a label, a name and a colour");
        numbers = std::min(numbers, numbers_of(row));
    }
    Names names;
    for (const NameRow& row : rows) {
        const auto words = words_of(row);
        add_name(names, to_label(words[0]).value_or(0),
                 fmt::format("{}", fmt::join(words.subspan(1, words.size() - 1 - numbers), " ")));
    }
    return names;
}

/// Two columns in either order, and perhaps further ones of numbers.
std::optional<Names> names_without_heading(const NameRows& rows, char separator) {
    for (const std::size_t column : {0, 1}) {
        const std::span<const NameRow> entries = entries_of(rows, column);
        if (entries.empty() || entries.front().cells.size() < 2) continue;
        const auto is_nameless = [&](const NameRow& row) {
            const std::string name(name_at(row, 1 - column));
            return name.empty() || is_colour(name) || is_number(name);
        };
        if (std::ranges::all_of(entries, is_nameless))
            refuse_row(entries.front(), "has no name beside its label");
        // A heading as wide as the rows shows that their further cells are columns.
        const NameRow& heading = entries.data() == rows.data() ? rows.front() : *(entries.data() - 1);
        const bool is_headed = &heading != entries.data();
        return names_of(entries, column, [&](const NameRow& row) {
            const auto further = std::span(row.cells).subspan(std::min<std::size_t>(2, row.cells.size()));
            const auto is_harmless = [](const std::string& cell) { return cell.empty() || is_number(cell); };
            if (separator != '\t' && !std::ranges::all_of(further, is_harmless)) {
                if (is_headed && heading.cells.size() >= row.cells.size())
                    refuse_row(heading, "does not tell which columns to read; head them 'label' and 'name'");
                refuse_row(row,
                           "has too many columns; put quotes around a name that holds their separator, or "
                           "add a first line that heads two of them 'label' and 'name'");
            }
            return name_at(row, 1 - column);
        });
    }
    return std::nullopt;
}

/// A number, perhaps a colon or an equals sign, and all that follows.
Names names_of_lines(NameRows rows) {
    for (NameRow& row : rows) {
        const std::size_t end = std::min(row.text.find_first_of(" \t:="), row.text.size());
        std::string_view name = text::trim(row.text.substr(end));
        if (name.starts_with(':') || name.starts_with('=') || name.starts_with("- "))
            name = text::trim(name.substr(1));
        if (name.size() > 1 && name.starts_with('"') && name.ends_with('"'))
            name = name.substr(1, name.size() - 2);
        row = {row.line, row.text, {std::string(row.text.substr(0, end)), std::string(name)}};
    }
    return names_of(entries_of(rows, 0), 0, [](const NameRow& row) { return row.cells[1]; });
}

Names names_in_text(std::string_view text) {
    constexpr std::array separators{'\t', ',', ';', '|', ' '};
    for (const char separator : separators) {
        if (auto names = names_with_heading(rows_of(text, separator), separator)) return *names;
    }
    const NameRows words = rows_of(text, ' ');
    if (const std::span<const NameRow> entries = entries_of(words, 0); !entries.empty()) {
        if (auto names = names_of_snap(entries)) return *names;
        if (auto names = names_of_colour_table(entries)) return *names;
    }
    // In "1 Area 4, 6" the comma is part of the name.
    const auto begins_with_word = [](const NameRow& row) {
        return row.cells.size() > 1 && has_label(row, 0) && row.cells[1].find_first_of(",;|") != 0;
    };
    const bool are_lines =
        2 * static_cast<std::size_t>(std::ranges::count_if(words, begins_with_word)) > words.size();
    for (const char separator : std::span(separators).first(are_lines ? 1 : 4)) {
        const NameRows rows = rows_of(text, separator);
        const auto labelled = [](const NameRows& all) {
            return std::ranges::count_if(all, [](const NameRow& row) { return has_label(row, 0); });
        };
        if (are_lines && labelled(rows) < labelled(words)) break;  // only some of them have a tab
        if (auto names = names_without_heading(rows, separator)) return *names;
    }
    return names_of_lines(words);
}

}  // namespace

std::optional<std::int64_t> to_label(std::string_view word) {
    if (word.ends_with(",0")) word.remove_suffix(2);
    const std::optional<long double> number = text::to_exact_number(text::trim(word));
    if (!number || *number != std::floor(*number) || *number < -0x1p63L || *number >= 0x1p64L)
        return std::nullopt;
    return static_cast<std::int64_t>(*number < 0x1p63L ? *number : *number - 0x1p64L);
}

void add_name(Names& names, std::int64_t label, std::string_view name) {
    if (name.empty()) return;
    const std::string& known = names.try_emplace(label, name).first->second;
    if (known != name)
        throw FileError(fmt::format("it calls {} both '{:.60}' and '{:.60}'", label, known, name));
}

bool heads_labels(std::string_view heading) {
    // Such as "structure_id" and "Index", but not "parent_id".
    constexpr std::array things{"",          "label",   "class", "roi",    "region",
                                "structure", "segment", "organ", "parcel", "object"};
    constexpr std::array numbers{"index", "idx", "id",  "value", "number",
                                 "no",    "nr",  "key", "code",  "intensity"};
    const std::string plain = plain_heading(heading);
    if (heading == "#" || plain == "label" || plain == "class" || plain == "roi") return true;
    return std::ranges::any_of(things, [&](std::string_view thing) {
        return plain.starts_with(thing) && std::ranges::count(numbers, plain.substr(thing.size())) > 0;
    });
}

int heads_names(std::string_view heading) {
    constexpr std::array<std::string_view, 8> lesser{"label", "structure", "region", "organ",
                                                     "roi",   "class",     "title",  "description"};
    const std::string plain = plain_heading(heading);
    if (plain == "name" || plain == "labelname") return 3;
    return plain.ends_with("name") || plain == "names" ? 2 : std::ranges::count(lesser, plain) > 0 ? 1 : 0;
}

Names parse_label_names(std::string_view bytes) {
    std::string text;
    char before = 0;
    for (const char c : decoded_text(bytes)) {
        if (c != '\n' || before != '\r') text += c == '\r' ? '\n' : c;
        before = c;
    }
    const std::string_view trimmed = text::trim(text);
    const bool is_json = trimmed.find_first_of("{[/") == 0;
    Names names = is_json ? names_in_json(text) : names_in_text(text);
    if (names.empty()) throw FileError("it names no label; write a number and a name on each line");
    return names;
}

}  // namespace volfilter::shape

namespace volfilter {

LabelNames LabelNames::from_file(const std::string& path) {
    const std::string bytes = read_small_file(path, 64 << 20);
    try {
        return {shape::parse_label_names(bytes), path};
    } catch (const FileError& error) {
        throw FileError(fmt::format("cannot read names from {}: {}", path, error.what()));
    }
}

void ValueText<LabelNames>::read(LabelNames& value, std::string_view text, const Catalogue& from) {
    value = text == "own" ? LabelNames{} : LabelNames::from_file(from.locate(std::string(text)));
}

std::vector<std::string> ValueText<LabelNames>::write(const LabelNames& value) {
    return {value.file.empty() ? "own" : value.file};
}

}  // namespace volfilter
