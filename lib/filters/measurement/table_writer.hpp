#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "filters/measurement/selection.hpp"
#include "graph/broker.hpp"

namespace volfilter {

/// Hands a step's rows to the caller, a few at a time, and to a CSV file if one is named.
class TableWriter {
public:
    /// The filter has the options of `declare_rows`.
    template <class Filter>
    TableWriter(Graph& graph, const Filter& filter, std::vector<std::string> columns,
                Report::Style json_style = Report::Style::json_array)
        : TableWriter(graph, {step_info<Filter>().name, std::move(columns), {}},
                      filter.json ? json_style : Report::Style::table, filter.csv) {}

    /// The cells of a row that are text, by their places in it, which ascend.
    using Texts = std::vector<std::pair<std::size_t, std::string>>;

    /// `numbers` fill the places that `texts` leave.
    void add(TableRow numbers, const Texts& texts = {});
    void finish();

private:
    class CsvFile;

    TableWriter(Graph& graph, Report heading, Report::Style style, const std::optional<std::string>& csv);
    void choose_output(Graph& graph, const std::optional<std::string>& csv);
    void send(bool continues);

    Messages* messages_;
    Report part_;
    std::shared_ptr<CsvFile> file_;
    /// In a task of a cluster, the rows go here instead.
    Broker::RowTaker taker_;
};

template <class Filter>
void declare_rows(Declaration<Filter>& step) {
    step.results.push_back({"table", "table", "Its rows"});
    step.option("json", &Filter::json, "Prints JSON in place of the table");
    step.option("csv", &Filter::csv, "Writes the table there instead; - is standard output").type = "file";
}

/// For a step whose table is its only product.
template <class Filter>
void declare_table(Declaration<Filter>& step) {
    step.family = "Measurement";
    step.measures = true;
    step.effect = {Effect::Values::untouched, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    declare_rows(step);
}

}  // namespace volfilter
