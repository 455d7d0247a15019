#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "filters/measurement/percentiles.hpp"
#include "filters/measurement/table_writer.hpp"
#include "filters/measurement/tally_reduction.hpp"
#include "volfilter/extend/graph.hpp"
#include "volfilter/filters/measurement.hpp"

namespace volfilter {

void Stats::declare(Declaration<Stats>& step) {
    step.name = "stats";
    step.summary = "Count, range, mean, deviation, sum and percentiles";
    step.definition =
        "A row for each channel, pooled over time. NaN is skipped, and counted apart. The standard deviation "
        "divides by the count, and percentiles interpolate, both as in NumPy. Sums are exact, and rounded "
        "once to double precision. Passes its volume on.";
    step.example = "stats --mask brain.nii.gz";
    step.option("percentiles", &Stats::percentiles,
                "Up to 101, each from 0 to 100; or none, which is faster");
    declare_selection(step);
    declare_table(step);
}

Node Stats::lower(Graph& graph, const Node& input) const {
    std::vector<std::string> names = percentile_columns(percentiles);
    names.insert(names.begin(), {"count", "min", "max", "mean", "std", "sum"});
    names.emplace_back("nan_count");

    const Selection selection(graph, input, mask, per_time);
    TableWriter writer(graph, *this, selection.columns(names),
                       selection.groups() == 1 ? Report::Style::json_object : Report::Style::json_array);
    const MomentWords words(input->info.type);
    TallyReduction::Program program{
        "measurement/stats.cl", words.options(), {MomentWords::maxima, words.size()}};
    if (!is_native(words.type)) {
        program.on_host = [words, masked = mask.has_value()](std::uint64_t* tally,
                                                             const frameworks::wide::HostRow& row) {
            row.for_each(masked,
                         [&, values = row.of(0)](std::int64_t x) { words.add_wide(tally, values[x]); });
        };
    }
    const auto moments = std::make_shared<TallyReduction>(selection, std::move(program));
    const auto add_rows = [=](const std::vector<Percentiles>& ranked) mutable {
        for (std::int64_t group = 0; group < selection.groups(); ++group) {
            const Moments found(words, moments->total_of(group));
            TableRow row = selection.row_start(group);
            row.insert(row.end(),
                       {found.count, found.least, found.greatest, found.mean, found.deviation, found.sum});
            if (!ranked.empty())
                row.insert(row.end(), ranked[group].values.begin(), ranked[group].values.end());
            row.push_back(found.nans);
            writer.add(row);
        }
        writer.finish();
    };
    const auto none = [](const TallyReduction& /*moments*/) { return std::vector<Percentiles>(); };
    graph.deliver(add_rows, percentiles.empty() ? graph.derive(none, graph.reduce(moments, selection.nodes()))
                                                : percentiles_of(graph, selection, percentiles, moments));
    return input;
}

void ValueText<std::vector<double>>::read(std::vector<double>& value, std::string_view text,
                                          const Catalogue& from) {
    value.clear();
    if (text.empty() || text::lower(text) == "none") return;
    for (const std::string_view part : text::split(text, ',')) {
        std::string_view word = text::trim(part);
        if (word.ends_with('%')) word.remove_suffix(1);
        ValueText<double>::read(value.emplace_back(), word, from);
    }
}

std::vector<std::string> ValueText<std::vector<double>>::write(const std::vector<double>& value) {
    return {value.empty() ? "none" : fmt::format("{}", fmt::join(value, ","))};
}

}  // namespace volfilter
