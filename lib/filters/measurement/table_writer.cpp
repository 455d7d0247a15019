#include "filters/measurement/table_writer.hpp"

#include "core/text.hpp"
#include "graph/csv.hpp"
#include "graph/file_sink.hpp"
#include "graph/work.hpp"

namespace volfilter {

class TableWriter::CsvFile final : public FileSink {
public:
    CsvFile(std::string path, std::string heading)
        : FileSink(std::move(path)), heading_(std::move(heading)) {}

    void append(const std::string& text) { file().write(std::as_bytes(std::span(text))); }

private:
    void start(File& /*into*/) override { append(heading_); }

    std::string heading_;
};

TableWriter::TableWriter(Graph& graph, Report heading, Report::Style style,
                         const std::optional<std::string>& csv)
    : messages_(&graph.messages()), part_(std::move(heading)) {
    part_.style = style;
    Broker* broker = graph.work().broker;
    if (broker != nullptr && (taker_ = broker->row_taker())) return;
    choose_output(graph, csv);
    if (broker == nullptr) return;
    const auto copy = std::make_shared<TableWriter>(*this);
    broker->note_table({part_.columns,
                        [copy](Broker::Row row) { copy->add(std::move(row.numbers), row.texts); },
                        [copy] { copy->finish(); }, file_ != nullptr});
}

void TableWriter::choose_output(Graph& graph, const std::optional<std::string>& csv) {
    if (!csv) return;
    if (csv->empty() || csv->starts_with("--")) throw ArgumentError("--csv needs the name of a file, or -");
    const bool is_json = part_.style != Report::Style::table;
    if (*csv == "-") {
        if (is_json)
            throw ArgumentError("--json and --csv - cannot share standard output; give --csv a file");
        part_.style = Report::Style::csv;
        return;
    }
    if (!is_json) part_.style = Report::Style::hidden;
    file_ = std::make_shared<CsvFile>(*csv, csv::heading(part_.columns));
    graph.attach(file_);
}

void TableWriter::add(TableRow numbers, const Texts& texts) {
    if (taker_) return taker_({std::move(numbers), texts});
    constexpr std::size_t rows_in_a_part = 64;
    if (part_.rows.size() == rows_in_a_part) send(true);
    for (const auto& [column, cell] : texts) {
        numbers.insert(numbers.begin() + static_cast<std::ptrdiff_t>(column), std::nanl(""));
        std::string& kept = part_.texts[{part_.rows.size(), column}] = text::as_utf8(cell);
        std::erase(kept, '\0');  // C would take it for the end
    }
    for (std::size_t column = 0; column < numbers.size(); ++column) {
        const long double size = std::abs(numbers[column]);
        if (!(size > 0x1p53L && size < 0x1p64L) || size != std::floor(size)) continue;
        part_.digits[{part_.rows.size(), column}] =
            (numbers[column] < 0 ? "-" : "") + std::to_string(static_cast<std::uint64_t>(size));
    }
    part_.rows.emplace_back(numbers.begin(), numbers.end());
}

void TableWriter::finish() {
    if (!taker_) send(false);
}

void TableWriter::send(bool continues) {
    messages_->check();
    if (file_) file_->append(csv::lines(part_));
    part_.continues = continues;
    messages_->report(part_);
    part_.rows.clear();
    part_.digits.clear();
    part_.texts.clear();
}

}  // namespace volfilter
