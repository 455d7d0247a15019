#include <fmt/core.h>

#include <fstream>

#include "graph/csv.hpp"
#include "measure.hpp"
#include "volfilter/catalogue.hpp"

namespace volfilter::bench {
namespace {

double time_filter(const Settings& settings, const Pipeline& pipeline, const Volume& input,
                   const std::string& output) {
    Volume result;
    const double seconds = median_seconds(settings.runs, [&] {
        result = {};
        result = pipeline(input);
    });
    write(result, output);
    return seconds;
}

double time_measurement(const Settings& settings, const Pipeline& pipeline, const Volume& input,
                        const std::string& output) {
    Report table;
    const double seconds = median_seconds(settings.runs, [&] { table = pipeline.measure(input).back(); });
    std::ofstream(output) << csv::heading(table.columns) << csv::lines(table);
    return seconds;
}

/// Steps find the volumes that they name in memory, like their input.
Catalogue preloading_catalogue() {
    Catalogue all = catalogue();
    all.open = [volumes = std::make_shared<std::map<std::string, Volume>>()](const std::string& path) {
        Volume& volume = (*volumes)[path];
        if (volume.empty()) volume = read(path);
        return as_source(volume);
    };
    return all;
}

}  // namespace

void time_steps(const Settings& settings, const std::vector<std::string>& words) {
    if (words.size() < 3) throw ArgumentError("give an input, an output and steps");
    const Volume input = read(words[0]);
    const Pipeline pipeline = Pipeline::parse({words.begin() + 2, words.end()}, preloading_catalogue());
    const auto time = pipeline.steps().back().info().measures ? time_measurement : time_filter;
    const double seconds = time(settings, pipeline, input, words[1]);
    fmt::print("{} {}\n", seconds, copy_seconds(input, settings.runs));
}

}  // namespace volfilter::bench
