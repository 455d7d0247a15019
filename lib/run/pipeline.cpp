#include "volfilter/pipeline.hpp"

#include <fmt/core.h>

#include "device/transfer.hpp"
#include "plan/pass.hpp"
#include "run/background.hpp"
#include "run/pipeline_run.hpp"
#include "run/safe_outputs.hpp"
#include "volfilter/on_device.hpp"

namespace volfilter {

Pipeline::Pipeline(std::vector<Step> steps) : steps_(std::move(steps)) {
    if (steps_.size() > max_steps)
        throw ArgumentError(fmt::format("a pipeline has at most {} steps", max_steps));
}

Pipeline operator|(const Pipeline& first, const Pipeline& second) {
    std::vector<Step> steps = first.steps();
    steps.insert(steps.end(), second.steps().begin(), second.steps().end());
    return Pipeline(std::move(steps));
}

std::vector<std::string> Pipeline::words() const {
    std::vector<std::string> words;
    for (const Step& step : steps_) {
        for (std::string& word : step.words()) words.push_back(std::move(word));
    }
    return words;
}

void Pipeline::run(const std::shared_ptr<Source>& source, const std::shared_ptr<Sink>& sink,
                   const RunOptions& options) const {
    PipelineRun(options, PipelineRun::Plans::drop).run([&](Work& work) {
        work.lower_into(steps_, source, sink, options.region);
    });
}

std::vector<Report> Pipeline::measure(const std::shared_ptr<Source>& source,
                                      const RunOptions& options) const {
    std::vector<Report> reports;
    RunOptions collecting = options;
    collecting.on_report = [&](const Report& part) {
        if (options.on_report) options.on_report(part);
        if (reports.empty() || !reports.back().continues) return reports.push_back(part);
        for (const auto& [cell, digits] : part.digits)
            reports.back().digits[{reports.back().rows.size() + cell.first, cell.second}] = digits;
        for (const auto& [cell, text] : part.texts)
            reports.back().texts[{reports.back().rows.size() + cell.first, cell.second}] = text;
        reports.back().rows.insert(reports.back().rows.end(), part.rows.begin(), part.rows.end());
        reports.back().continues = part.continues;
    };
    run(source, nullptr, collecting);
    return reports;
}

Volume Pipeline::operator()(const Volume& input, const RunOptions& options) const {
    const auto sink = std::make_shared<VolumeSink>(options.output.value_or(Volume()));
    run(as_source(input), sink, options);
    return sink->volume();
}

Texture Pipeline::operator()(const Texture& input, const RunOptions& options) const {
    std::optional<Texture> output;
    PipelineRun(options, PipelineRun::Plans::drop).run([&](Work& work) {
        const Node result = work.lower(steps_, as_source(input));
        VolumeInfo info = cropped(result->info, options.region.value_or(result->info.whole()));
        info.readers = readers_of(work);
        output = Texture::allocate(input.device(), info, HostMemory::automatic,
                                   transfer::texels_after(input, info.type));
        Graph(work).write(result, as_sink(*output), options.region);
        if (options.output)
            Graph(work).write(result, std::make_shared<VolumeSink>(*options.output), options.region);
    });
    return output.value();
}

Future<Volume> Pipeline::run_async(Volume input, RunOptions options) const {
    return in_background<Volume>(
        std::move(options),
        [self = *this, input = std::move(input)](const RunOptions& with) { return self(input, with); });
}

Future<Texture> Pipeline::run_async(Texture input, RunOptions options) const {
    return in_background<Texture>(
        std::move(options),
        [self = *this, input = std::move(input)](const RunOptions& with) { return self(input, with); });
}

Future<void> Pipeline::run_async(std::shared_ptr<Source> source, std::shared_ptr<Sink> sink,
                                 RunOptions options) const {
    return in_background<void>(std::move(options),
                               [self = *this, source = std::move(source), sink = std::move(sink)](
                                   const RunOptions& with) { self.run(source, sink, with); });
}

}  // namespace volfilter
