#include <fmt/core.h>

#include <fstream>

#include "core/csv.hpp"
#include "measure.hpp"
#include "volfilter/catalogue.hpp"

namespace volfilter::bench {
namespace {

void time_filter(const Settings& settings, const Pipeline& pipeline, const Volume& input,
                 const std::string& output) {
    Volume result;
    const double seconds = median_seconds(settings.runs, [&] {
        result = {};
        result = pipeline(input);
    });
    write(result, output);
    fmt::print("{}\n", seconds);
}

}  // namespace

void time_steps(const Settings& settings, const std::vector<std::string>& words) {
    if (words.size() < 3) throw ArgumentError("give an input, an output and steps");
    const Volume input = read(words[0]);
    const Pipeline pipeline = Pipeline::parse({words.begin() + 2, words.end()}, catalogue());
    if (!pipeline.steps().back().info().measures) return time_filter(settings, pipeline, input, words[1]);
    Report table;
    const double seconds = median_seconds(settings.runs, [&] { table = pipeline.measure(input).back(); });
    std::ofstream(words[1]) << csv::heading(table.columns) << csv::lines(table.rows);
    fmt::print("{}\n", seconds);
}

}  // namespace volfilter::bench
