#include "reports.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "graph/csv.hpp"

namespace volfilter::command {
namespace {

std::string as_lines(const Report& report) {
    std::string text;
    for (const std::vector<double>& row : report.rows) {
        text += report.step + ":";
        for (std::size_t i = 0; i < row.size(); ++i)
            text += fmt::format("{} {} {}", i == 0 ? "" : ",", report.columns[i], row[i]);
        text += '\n';
    }
    return harmless(text);
}

/// Whole numbers in full, and others to seven digits or, if that is more, to the point.
std::string table_cell(double value) {
    if (std::isnan(value)) return "nan";
    if (std::abs(value) < 1e16 && (csv::is_whole(value) || std::abs(value) >= 1e6))
        return fmt::format("{}", std::llround(value));
    return fmt::format("{:.7g}", value);
}

/// On one line, and without the control characters of ASCII and of Latin-1, which a terminal would obey.
std::string table_text(std::string_view text) {
    std::string shown;
    for (const char c : text) {
        const auto code = static_cast<unsigned char>(c);
        const bool is_upper_control = shown.ends_with('\xc2') && code < 0xa0;
        if (is_upper_control) shown.pop_back();
        const bool is_space = c == '\t' || c == '\n' || c == '\r';
        shown += is_space ? ' ' : code < ' ' || code == 0x7f || is_upper_control ? '?' : c;
    }
    return shown;
}

/// In characters of UTF-8.
std::size_t width_of(const std::string& cell) {
    return std::ranges::count_if(cell, [](char c) { return (c & 0xc0) != 0x80; });
}

std::string json_text(const std::string& text) {
    return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

/// JSON has no NaN and no infinity. Python's float() and JavaScript's Number() read these strings.
std::string json_object(const Report& report, std::size_t number) {
    const std::vector<double>& row = report.rows[number];
    std::string text = "{";
    for (std::size_t i = 0; i < row.size(); ++i) {
        text.append(i == 0 ? "\"" : ", \"").append(report.columns[i]).append("\": ");
        if (const std::string* cell = csv::text_of(report, number, i)) {
            text += json_text(*cell);
        } else if (std::isfinite(row[i])) {
            csv::append_cell(text, report, number, i);
        } else {
            text += std::isnan(row[i]) ? "null" : row[i] > 0 ? "\"Infinity\"" : "\"-Infinity\"";
        }
    }
    return text + "}";
}

}  // namespace

ReportPrinter::ReportPrinter(Console& console, const Pipeline& pipeline, std::FILE* results)
    : console_(console), results_(results), for_people_(results) {
    for (const Step& step : pipeline.steps()) {
        if (step.info().results.empty()) continue;
        for (const std::string& word : step.words()) {
            if (word == "--json") ++json_steps_;
            if (word == "--json" || word == "--csv=-") for_people_ = stderr;
        }
    }
}

void ReportPrinter::print(const Report& part) {
    switch (part.style) {
        case Report::Style::line: console_.write(for_people_, as_lines(part)); break;
        case Report::Style::table: console_.write(for_people_, as_table(part)); break;
        case Report::Style::csv:
            console_.write(results_, (begins_ ? csv::heading(part.columns) : "") + csv::lines(part));
            break;
        case Report::Style::json_array:
        case Report::Style::json_object: console_.write(results_, as_json(part)); break;
        case Report::Style::hidden: break;
    }
    begins_ = !part.continues;
    // Here, and not at the exit, a failure still keeps the run's files from appearing.
    if ((begins_ && std::fflush(stdout) != 0) || std::ferror(stdout) != 0)
        throw FileError("cannot write to standard output");
}

std::string ReportPrinter::as_table(const Report& part) {
    // A longer table is printed as it comes, and its columns widen where they have to.
    constexpr std::size_t rows_to_align = 1000;
    std::string text;
    if (begins_) {
        if (std::exchange(has_printed_table_, true)) text = "\n";
        waiting_cells_ = {part.columns};
        widths_.assign(part.columns.size(), 0);
        is_text_.assign(part.columns.size(), false);
    }
    const std::size_t first = waiting_cells_.size();
    for (const std::vector<double>& row : part.rows)
        std::ranges::transform(row, std::back_inserter(waiting_cells_.emplace_back()), table_cell);
    for (const auto& [cell, digits] : part.digits) waiting_cells_[first + cell.first][cell.second] = digits;
    for (const auto& [cell, words] : part.texts) {
        waiting_cells_[first + cell.first][cell.second] = table_text(words);
        is_text_[cell.second] = true;
    }
    if (part.continues && waiting_cells_.size() < rows_to_align) return text;

    for (const std::vector<std::string>& cells : waiting_cells_) {
        for (std::size_t i = 0; i < cells.size(); ++i) widths_[i] = std::max(widths_[i], width_of(cells[i]));
    }
    for (const std::vector<std::string>& cells : std::exchange(waiting_cells_, {})) {
        for (std::size_t i = 0; i < cells.size(); ++i) {
            const std::string gap(widths_[i] - width_of(cells[i]), ' ');
            text.append(i == 0 ? 0 : 2, ' ').append(is_text_[i] ? cells[i] + gap : gap + cells[i]);
        }
        text += '\n';
    }
    return text;
}

std::string ReportPrinter::as_json(const Report& part) {
    const bool is_array = part.style == Report::Style::json_array;
    std::string text = begins_ && json_steps_ > 1 && json_printed_ == 0 ? "[\n" : "";
    if (begins_ && is_array) text += '[';
    for (std::size_t i = 0; i < part.rows.size(); ++i) {
        if (is_array) text += begins_ && i == 0 ? "\n  " : ",\n  ";
        text += json_object(part, i);
    }
    if (part.continues) return text;
    if (is_array) text += begins_ && part.rows.empty() ? "]" : "\n]";
    return text + (++json_printed_ < json_steps_ ? ",\n" : json_steps_ > 1 ? "\n]\n" : "\n");
}

}  // namespace volfilter::command
