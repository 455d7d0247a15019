// Reads transfer functions: tables as people type them or spreadsheets save them, and 3D Slicer's volume
// properties.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>
#include <utility>

#include "core/text.hpp"
#include "filters/render/hex.hpp"
#include "filters/render/look.hpp"
#include "platform/encodings.hpp"
#include "platform/file.hpp"

namespace volfilter::render {
namespace {

constexpr std::size_t longest_file = 4 << 20;

struct Line {
    std::size_t number;
    std::vector<std::string> cells;
    /// Of the point and the comma, those that stand within its numbers.
    std::set<char> marks{};
    /// It begins with #, which is not among its cells unless it begins a colour.
    bool is_comment = false;

    [[noreturn]] void refuse(const std::string& why) const {
        throw ArgumentError(fmt::format("line {}: {}", number, why));
    }

    /// "40%" is 0.4.
    static std::optional<double> number_in(std::string_view cell) {
        const bool is_percent = cell.ends_with('%');
        const std::optional<double> found =
            text::to_number(cell.substr(0, cell.size() - (is_percent ? 1 : 0)));
        return found && is_percent ? *found / 100 : found;
    }

    double operator[](std::size_t column) const {
        const std::optional<double> found = number_in(cells[column]);
        if (!found || !std::isfinite(*found))
            refuse(fmt::format("'{:.40}' is not a finite number", cells[column]));
        return *found;
    }
};

void replace_all(std::string& text, std::string_view old, std::string_view with) {
    std::string changed;
    std::size_t from = 0;
    for (std::size_t at = 0; (at = text.find(old, from)) != std::string::npos; from = at + old.size())
        changed.append(text, from, at - from).append(with);
    text = changed.append(text, from);
}

/// Whether a text that begins with # begins with a colour. Words such as "#add this" are remarks.
bool begins_with_colour(std::string_view text) {
    if (text.size() >= 7 && colour_in_hex(text.substr(0, 7))) return true;
    if (!colour_in_hex(text.substr(0, text.find_first_of(" \t,;|\"")))) return false;
    const std::string_view rest = text::trim(text.substr(4));
    return rest.empty() || std::isalpha(static_cast<unsigned char>(rest[0])) == 0;
}

/// Commas part the cells, unless something else does: then they are decimal marks.
std::vector<std::string> cells_of(std::string line) {
    for (std::size_t at = 0; (at = line.find('#', at)) != std::string::npos; ++at) {
        if (!begins_with_colour(std::string_view(line).substr(at))) line.resize(at);
    }
    std::erase(line, '"');
    const std::vector<std::string_view> spaced = text::words(line);
    const auto parts_cells = [](std::string_view word) {
        return word.ends_with(',') || word.starts_with(',') || std::ranges::count(word, ',') > 1;
    };
    const bool has_names =
        std::ranges::any_of(line, [](unsigned char c) { return std::isalpha(c) != 0 && c != 'e'; });
    const char separator =
        line.find(';') != std::string::npos   ? ';'
        : line.find('|') != std::string::npos ? '|'
        : spaced.size() == 1 || std::ranges::any_of(spaced, parts_cells) ||
                (has_names && line.find(',') != std::string::npos && line.find('#') == std::string::npos)
            ? ','
        : line.find('\t') != std::string::npos && has_names ? '\t'
                                                            : ' ';
    std::vector<std::string> cells;
    for (const std::string_view cell : separator == ' ' ? spaced : text::split(line, separator)) {
        if (!text::trim(cell).empty()) cells.emplace_back(text::trim(cell));
    }
    return cells;
}

std::vector<Line> lines_in(std::string_view bytes) {
    std::string all = text::lower(decoded_text(bytes));
    replace_all(all, "\r\n", "\n");
    replace_all(all, "\r", "\n");
    replace_all(all, "\xE2\x88\x92", "-");  // a word processor's minus
    replace_all(all, "\xC2\xA0", " ");      // and its space
    std::vector<Line> lines;
    std::size_t number = 0;
    for (const std::string_view line : text::split(all, '\n')) {
        std::string_view rest = text::trim(line);
        const bool is_comment = rest.starts_with('#');
        if (is_comment && !begins_with_colour(rest))
            rest.remove_prefix(std::min(rest.find_first_not_of('#'), rest.size()));
        Line found{++number, cells_of(std::string(rest)), {}, is_comment};
        // What a spreadsheet writes in place of a number would pass for a comment.
        for (const char* error : {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}) {
            if (line.starts_with(error))
                found.refuse("it begins with a spreadsheet's error, and not with a number");
        }
        for (std::string& cell : found.cells) {
            const std::size_t mark = cell.find_first_of(".,");
            if (mark == std::string::npos) continue;
            const char typed = std::exchange(cell[mark], '.');
            if (Line::number_in(cell)) found.marks.insert(typed);
        }
        if (!found.cells.empty()) lines.push_back(std::move(found));
    }
    return lines;
}

template <class Curve>
void sort_by_value(Curve& curve) {
    std::ranges::stable_sort(curve, {}, [](const auto& point) { return point[0]; });
}

/// The count of the numbers that follow, and then the points.
template <std::size_t N>
std::vector<std::array<double, N>> counted_curve(const Line& line) {
    const std::size_t count = line.cells.size() - 1;
    if (line[0] != static_cast<double>(count) || count % N != 0) {
        line.refuse(fmt::format("it announces {} numbers and has {}, which must come in groups of {}",
                                line[0], count, N));
    }
    std::vector<std::array<double, N>> curve(count / N);
    for (std::size_t i = 0; i < count; ++i) curve[i / N][i % N] = line[i + 1];
    sort_by_value(curve);
    return curve;
}

/// Six lines of one number each, and the curves of opacity, of opacity for gradients, and of colour.
Transfer volume_property(const std::vector<Line>& lines) {
    if (lines.size() != 9)
        throw ArgumentError(
            fmt::format("a volume property of 3D Slicer has 9 lines, and this has {}", lines.size()));
    for (std::size_t i = 0; i < 6; ++i) {
        if (lines[i].cells.size() != 1) lines[i].refuse("a volume property has one number here");
        if (i < 2 && lines[i][0] != 0 && lines[i][0] != 1)
            lines[i].refuse("a volume property has 0 or 1 here");
    }
    const bool is_lit = lines[1][0] != 0;
    return {.opacity = counted_curve<2>(lines[6]),
            .colour = counted_curve<4>(lines[8]),
            .gradient_opacity = counted_curve<2>(lines[7]),
            .ambient = is_lit ? lines[3][0] : 1,
            .diffuse = is_lit ? lines[2][0] : 0,
            .specular = is_lit ? lines[4][0] : 0,
            .shininess = lines[5][0],
            .is_nearest = lines[0][0] == 0};
}

/// Takes a line such as "ambient 0.3", if it is one.
bool take_setting(const Line& line, Transfer& transfer) {
    std::string all;
    for (const std::string& cell : line.cells) all += cell + " ";
    std::ranges::replace_if(
        all, [](char c) { return c == ':' || c == '='; }, ' ');
    const std::vector<std::string_view> words = text::words(all);
    if (words.empty()) return false;
    const std::string_view name = words[0];
    double* const number = name == "ambient"     ? &transfer.ambient
                           : name == "diffuse"   ? &transfer.diffuse
                           : name == "specular"  ? &transfer.specular
                           : name == "shininess" ? &transfer.shininess
                           : name == "fade"      ? &transfer.fade
                                                 : nullptr;
    if (number == nullptr && name != "thickness") return false;
    std::string value;
    for (std::size_t i = 1; i < words.size(); ++i) value += words[i];
    if (number != nullptr) {
        if (words.size() != 2) line.refuse(fmt::format("{} takes one number", name));
        *number = Line{line.number, {value}}[0];
        return true;
    }
    try {
        transfer.thickness = Length::parse(value);
    } catch (const ArgumentError& error) {
        line.refuse(error.what());
    }
    return true;
}

/// What the columns hold, a letter for each: the value, red, green, blue, a colour in hex, opacity, or
/// something else.
std::string named_columns(const Line& header) {
    constexpr std::array<std::pair<std::string_view, char>, 20> names{
        {{"value", 'v'},   {"intensity", 'v'}, {"hu", 'v'},     {"scalar", 'v'}, {"x", 'v'},
         {"level", 'v'},   {"red", 'r'},       {"r", 'r'},      {"green", 'g'},  {"g", 'g'},
         {"blue", 'b'},    {"b", 'b'},         {"colour", '#'}, {"color", '#'},  {"hex", '#'},
         {"opacity", 'a'}, {"alpha", 'a'},     {"a", 'a'},      {"o", 'a'},      {"rgb", '#'}}};
    std::string columns;
    for (const std::string& cell : header.cells) {
        if (cell.starts_with('(') || cell.starts_with('[')) continue;  // the unit of the one before
        const std::string first = cell.substr(0, cell.find_first_of(" ([_"));
        const auto* const known = std::ranges::find(names, first, &std::pair<std::string_view, char>::first);
        columns += known == names.end() ? '?' : known->second;
    }
    if (columns.starts_with('?') && columns.find('v') == std::string::npos) columns[0] = 'v';
    const auto count = [&](char letter) { return std::ranges::count(columns, letter); };
    const bool is_whole = count('v') == 1 && count('a') == 1 && count('r') + count('#') <= 1 &&
                          count('r') == count('g') && count('r') == count('b');
    return is_whole ? columns : "";
}

std::string usual_columns(const Line& row) {
    const std::size_t count = row.cells.size();
    if (count == 3 && colour_in_hex(row.cells[0])) return "#va";
    if (count == 3 && colour_in_hex(row.cells[1])) return "v#a";
    if (count == 3 && colour_in_hex(row.cells[2])) return "va#";
    if (count != 2 && count != 5)
        row.refuse(fmt::format("it has {} columns; write 'value red green blue opacity', or 'value opacity'",
                               count));
    return count == 2 ? "va" : "vrgba";
}

/// Those that a comment above the first row names, if they are that row's.
std::string commented_columns(Line comment, const Line& row) {
    if (comment.cells.size() > 2 && comment.cells[0].ends_with(':'))
        comment.cells.erase(comment.cells.begin());
    const std::string columns = named_columns(comment);
    const std::size_t colour = columns.find('#');
    const auto is_colour = [](const std::string& cell) { return colour_in_hex(cell).has_value(); };
    const bool fits = row.cells.size() <= columns.size() &&
                      row.cells.size() > columns.find_last_not_of('?') &&
                      (colour == std::string::npos ? std::ranges::none_of(row.cells, is_colour)
                                                   : is_colour(row.cells[colour]));
    return fits ? columns : "";
}

/// Whether a line that begins with # is a row whose colour comes first. "#100 0 1 0 0" is one that was struck
/// out.
bool is_row(const Line& comment, const std::string& columns) {
    const auto& cells = comment.cells;
    if (cells.size() < 2 || !colour_in_hex(cells[0]) || !Line::number_in(cells[1])) return false;
    return columns.empty() ? cells.size() == 3 && Line::number_in(cells[2]) : columns[0] == '#';
}

void take_row(const Line& row, const std::string& columns, Transfer& transfer) {
    // An empty cell for a remark is not there.
    if (row.cells.size() > columns.size() || row.cells.size() <= columns.find_last_not_of('?'))
        row.refuse(
            fmt::format("it has {} column(s), and the table has {}", row.cells.size(), columns.size()));
    const auto cell = [&](char letter) { return row[columns.find(letter)]; };
    const double value = cell('v');
    if (cell('a') < 0 || cell('a') > 1)
        row.refuse(fmt::format("the opacity is {}; write it from 0 to 1, or like 40%", cell('a')));
    transfer.opacity.push_back({value, cell('a')});
    if (const std::size_t hex = columns.find('#'); hex != std::string::npos) {
        const std::optional<Meaning::Colour> colour = colour_in_hex(row.cells[hex]);
        if (!colour) row.refuse(fmt::format("'{:.40}' is not a colour like #ff8000", row.cells[hex]));
        transfer.colour.push_back({value, (*colour)[0] / 255.0, (*colour)[1] / 255.0, (*colour)[2] / 255.0});
    } else if (columns.find('r') != std::string::npos) {
        transfer.colour.push_back({value, cell('r'), cell('g'), cell('b')});
        if (std::min({cell('r'), cell('g'), cell('b')}) < 0 ||
            std::max({cell('r'), cell('g'), cell('b')}) > 255)
            row.refuse("red, green and blue are from 0 to 1, or from 0 to 255");
    }
}

/// Colours run to 255 if any passes 1.
void scale_colours(std::vector<std::array<double, 4>>& colours) {
    bool are_bytes = false;
    bool has_fraction = false;
    for (const auto& point : colours) {
        for (int i = 1; i < 4; ++i) {
            are_bytes |= point[i] > 1;
            has_fraction |= point[i] > 0 && point[i] < 1;
        }
    }
    if (are_bytes && has_fraction)
        throw ArgumentError("some of its colours run to 1 and others to 255; use one scale");
    for (auto& point : colours) {
        for (int i = 1; i < 4 && are_bytes; ++i) point[i] /= 255;
    }
}

Transfer table(const std::vector<Line>& lines) {
    Transfer transfer;
    std::string columns;
    std::set<char> marks;
    std::vector<const Line*> comments;
    for (const Line& line : lines) {
        if (line.is_comment && !is_row(line, columns)) {
            comments.push_back(&line);
            continue;
        }
        if (take_setting(line, transfer)) continue;
        // Above the rows, a line with hardly a number is a title, or names the columns.
        const auto numbers = std::ranges::count_if(line.cells, [](const std::string& cell) {
            return Line::number_in(cell).has_value() || colour_in_hex(cell).has_value();
        });
        const bool begins_like_number =
            std::string_view("+-.0123456789").find(line.cells[0][0]) != std::string_view::npos;
        if (transfer.opacity.empty() &&
            (numbers == 0 ||
             (!begins_like_number && 2 * numbers < std::ssize(line.cells) + 1 && columns.empty()))) {
            if (const std::string named = named_columns(line); !named.empty()) columns = named;
            continue;
        }
        for (; columns.empty() && !comments.empty(); comments.pop_back())
            columns = commented_columns(*comments.back(), line);
        if (columns.empty()) columns = usual_columns(line);
        marks.insert(line.marks.begin(), line.marks.end());
        if (marks.size() > 1)
            line.refuse("numbers have both points and commas; use one decimal mark, and none for thousands");
        take_row(line, columns, transfer);
    }
    if (transfer.opacity.size() < 2)
        throw ArgumentError(
            "it needs at least two rows of 'value red green blue opacity', or of 'value opacity'");
    if (std::ranges::all_of(transfer.opacity, [](const auto& point) { return point[1] == 0; }))
        throw ArgumentError(
            "every opacity is 0; unless a first row names the columns, the opacity is the last");
    scale_colours(transfer.colour);
    if (transfer.opacity.front()[0] >
        transfer.opacity.back()[0]) {  // rows of one value then stand the other way too
        std::ranges::reverse(transfer.opacity);
        std::ranges::reverse(transfer.colour);
    }
    sort_by_value(transfer.opacity);
    sort_by_value(transfer.colour);
    return transfer;
}

}  // namespace
}  // namespace volfilter::render

namespace volfilter {

Transfer Transfer::read(const std::string& path) {
    Transfer transfer = parse(read_small_file(path, render::longest_file), path);
    transfer.path = path;
    return transfer;
}

Transfer Transfer::parse(std::string_view text, const std::string& name) {
    try {
        const std::vector<render::Line> lines = render::lines_in(text);
        // No row of a table is one number. Slicer also saves its properties as .txt, so the name tells
        // nothing.
        std::vector<render::Line> plain = lines;
        std::erase_if(plain, [](const render::Line& line) { return line.is_comment; });
        const bool is_property =
            !plain.empty() && plain[0].cells.size() == 1 && text::to_number(plain[0].cells[0]);
        Transfer transfer = is_property ? render::volume_property(plain) : render::table(lines);
        render::require_sound(transfer);
        return transfer;
    } catch (const Error& error) {
        throw FileError(fmt::format("cannot read {} as a transfer function: {}", name, error.what()));
    }
}

}  // namespace volfilter
