#include "volfilter/prepare.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/cancelling.hpp"
#include "core/text.hpp"
#include "device/programs/compile_queue.hpp"
#include "platform/threads.hpp"
#include "preparing/samples.hpp"
#include "preparing/words.hpp"
#include "run/pipeline_run.hpp"
#include "volfilter/filters.hpp"

namespace volfilter {
namespace {

struct SampleJob {
    Pipeline pipeline;
    PixelType type;
};

std::vector<PixelType> or_usual(const std::vector<PixelType>& types) {
    if (!types.empty()) return types;
    return {PixelType::uint8, PixelType::int16, PixelType::uint16, PixelType::float32};
}

void run_on_sample(const SampleJob& job, const RunOptions& options) {
    const auto sink = std::make_shared<VolumeSink>(Volume());
    PipelineRun(options, PipelineRun::Plans::drop).run([&](Work& work) {
        // So that a step whose result could go to a file does without one.
        work.hands_over_values =
            std::ranges::any_of(job.pipeline.steps(), [](const Step& step) { return step.info().measures; });
        work.lower_into(job.pipeline.steps(), as_source(preparing::sample_scan(job.type)), sink,
                        std::nullopt);
        const auto saves = [&](const Action& action) {
            return action.kind == Action::Kind::write && action.sink != sink;
        };
        if (!work.attached.empty() || std::ranges::any_of(work.actions, saves))
            throw ArgumentError(
                "prepare runs the steps on a made-up volume, so leave out whatever writes a file");
    });
}

/// Jobs run side by side, so that the compiler has work for every core.
void run_all(const std::vector<SampleJob>& jobs, const RunOptions& options) {
    Monitor monitor(options);
    const CancelScope cancellable([&] { monitor.check(); });
    const std::vector<Device> devices = options.devices.empty() ? Device::select() : options.devices;
    monitor.expect(static_cast<double>(jobs.size() * devices.size()));
    for (const Device& device : devices) {
        RunOptions own{.devices = {device}, .path = options.path, .scratch = options.scratch};
        own.should_cancel = [&] {
            monitor.check();
            return false;
        };
        parallel_for(std::ssize(jobs), [&](std::int64_t i) {
            run_on_sample(jobs[i], own);
            monitor.advance(1);
        });
    }
    detail::compile_queue::finish();  // for the stand-ins, and for what those stood in for
    monitor.complete();
}

}  // namespace

void prepare(const Pipeline& pipeline, const std::vector<PixelType>& types, const RunOptions& options) {
    std::vector<SampleJob> jobs;
    for (const PixelType type : or_usual(types)) jobs.push_back({pipeline, type});
    run_all(jobs, options);
}

void prepare_steps(const std::vector<std::string>& names, const std::vector<PixelType>& types,
                   const RunOptions& options) {
    const Catalogue built_in = filter_catalogue();
    std::vector<const StepInfo*> steps;
    for (const std::string& name : names.empty() ? preparing::common_steps() : names) {
        const std::vector<const StepInfo*> named =
            text::lower(name) == "all" ? built_in.steps : std::vector{&built_in.find(name)};
        steps.insert(steps.end(), named.begin(), named.end());
        if (named.size() == 1 && preparing::usual_jobs(*named.front(), PixelType::uint8).empty())
            throw ArgumentError(
                fmt::format("{} can be prepared only with its parameters, as a job would give them", name));
    }
    std::vector<SampleJob> jobs;
    for (const PixelType type : or_usual(types)) {
        for (const StepInfo* step : steps) {
            for (Pipeline& pipeline : preparing::usual_jobs(*step, type))
                jobs.push_back({std::move(pipeline), type});
        }
    }
    run_all(jobs, options);
}

void preparing::prepare_words(const std::vector<std::string>& words, const Catalogue& steps,
                              const std::vector<PixelType>& types, const RunOptions& options) {
    const auto is_name = [&](const std::string& word) {
        const std::string name = text::lower(word);
        return name == "all" ||
               std::ranges::any_of(steps.steps, [&](const StepInfo* step) { return step->name == name; });
    };
    if (std::ranges::all_of(words, is_name)) return prepare_steps(words, types, options);
    prepare(Pipeline::parse(words, steps), types, options);
}

}  // namespace volfilter
