#include "run.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "console.hpp"
#include "core/text.hpp"
#include "interrupts.hpp"
#include "platform/system.hpp"
#include "reports.hpp"
#include "trials.hpp"
#include "volfilter/catalogue.hpp"
#include "volfilter/pipeline.hpp"

namespace volfilter::command {
namespace {

/// Otherwise the words after a misplaced first one would be blamed.
void require_input_first(const std::string& word, const Catalogue& steps) {
    std::error_code ignored;
    if (word == "-" || std::filesystem::exists(word, ignored)) return;
    if (word.starts_with('-')) {
        throw ArgumentError(fmt::format("there is no option {}; see 'volfilter --help'", word));
    }
    for (const StepInfo* step : steps.steps) {
        if (step->name == word)
            throw ArgumentError(fmt::format("the input comes first: volfilter INPUT {} ...", word));
    }
    const std::string nearest = text::suggestion(word, {"info", "devices", "list", "help", "prepare"});
    if (!nearest.empty() && word.find_first_of("./") == std::string::npos) {
        throw ArgumentError(fmt::format("there is no file '{}'{}", word, nearest));
    }
}

}  // namespace

void run_steps(CommandLine line) {
    const auto start = std::chrono::steady_clock::now();
    const bool to_standard_output = line.output == "-";
    if (to_standard_output && system::is_terminal(fileno(stdout))) {
        throw ArgumentError("-o - writes voxels, which a terminal cannot show; pipe them, or name a file");
    }
    Console console(line.quiet);
    RunOptions& run = line.run;
    line.read.scratch = line.write.scratch = run.scratch;
    line.read.on_warning = line.write.on_warning = run.on_warning = std::bind_front(&Console::warn, &console);
    run.on_progress = std::bind_front(&Console::show, &console);
    if (line.verbose) run.on_log = std::bind_front(&Console::log, &console);

    Catalogue steps = catalogue(line.read);
    steps.compress = line.write.compress;
    steps.strip_metadata = line.write.strip_metadata;
    steps.pyramid = line.write.pyramid;
    steps.zarr_version = line.write.zarr_version;
    steps.dicom_reference = line.write.dicom_reference;
    require_input_first(line.words.front(), steps);
    const Pipeline pipeline = Pipeline::parse({line.words.begin() + 1, line.words.end()}, steps);
    ReportPrinter printer(console, pipeline, to_standard_output ? stderr : stdout);
    run.on_report = std::bind_front(&ReportPrinter::print, &printer);
    run.reads_only_rows = true;
    const std::shared_ptr<Sink> sink = line.output ? create(*line.output, line.write) : nullptr;
    const std::shared_ptr<Source> source = open(line.words.front(), line.read);

    // Until here nothing has been written, and a signal may simply end the process.
    heed_interrupts();
    run.should_cancel = is_interrupted;
    try_devices_apart(console);
    if (line.device && !pipeline.steps().empty()) run.devices = Device::select(*line.device);
    pipeline.run(source, sink, run);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    if (line.verbose) console.log(fmt::format("done in {:.3f} s", took.count()));
}

}  // namespace volfilter::command
