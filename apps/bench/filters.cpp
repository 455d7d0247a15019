#include <fmt/core.h>

#include <fstream>

#include "core/csv.hpp"
#include "core/text.hpp"
#include "measure.hpp"
#include "volfilter/catalogue.hpp"

namespace volfilter::bench {
namespace {

Pipeline pipeline_of(const std::vector<std::string_view>& words) {
    return Pipeline::parse({words.begin(), words.end()}, catalogue());
}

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
    const Pipeline pipeline = pipeline_of({words.begin() + 2, words.end()});
    if (!pipeline.steps().back().info().measures) return time_filter(settings, pipeline, input, words[1]);
    Report table;
    const double seconds = median_seconds(settings.runs, [&] { table = pipeline.measure(input).back(); });
    std::ofstream(words[1]) << csv::heading(table.columns) << csv::lines(table.rows);
    fmt::print("{}\n", seconds);
}

void time_paths(const Settings& settings) {
    fmt::print(
        "| {}^3, texture to texture | Type | `--path texture` | `--path buffer` |\n|---|---|---|---|\n",
        settings.side);
    for (const std::string& words : settings.steps) {
        for (const PixelType type : {PixelType::uint8, PixelType::int16, PixelType::float32}) {
            const Texture input(Device::get_default(),
                                pattern({settings.side, settings.side, settings.side}, type));
            const Pipeline pipeline = pipeline_of(text::words(words));
            const auto run = [&](Path path) { return pipeline(input, {.path = path}); };
            const double sampled = median_seconds(settings.runs, [&] { run(Path::texture); });
            const double direct = median_seconds(settings.runs, [&] { run(Path::buffer); });
            if (largest_difference(run(Path::texture).read().get(), run(Path::buffer).read().get()) != 0) {
                throw Error(fmt::format("{}: the paths disagree", words));
            }
            fmt::print("| `{}` | {} | {:.2f} ms | {:.2f} ms |\n", words, to_string(type), 1e3 * sampled,
                       1e3 * direct);
            std::fflush(stdout);
        }
    }
}

}  // namespace volfilter::bench
