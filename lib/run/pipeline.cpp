#include "volfilter/pipeline.hpp"

#include <fmt/core.h>

#include "core/cancelling.hpp"
#include "graph/real_values.hpp"
#include "plan/pass.hpp"
#include "platform/threads.hpp"
#include "run/job.hpp"
#include "run/safe_outputs.hpp"
#include "volfilter/on_device.hpp"

namespace volfilter {
namespace {

Node lower(const std::vector<Step>& steps, Graph& graph, const std::shared_ptr<Source>& source) {
    Node node = graph.input(source);
    graph.set_name("input", node);
    for (const Step& step : steps) node = step.lower(graph, node);
    return node;
}

/// Runs `body` as a background job whose options also heed the future's `cancel`.
template <class T, class Body>
Future<T> in_background(RunOptions options, Body body) {
    const auto completion = std::make_shared<detail::Completion>();
    const auto slot = detail::make_slot<T>();
    options.should_cancel = [completion, callers = std::move(options.should_cancel)] {
        return completion->cancel_requested() || (callers && callers());
    };
    run_job_in_background(
        [completion, slot, job = std::optional(std::pair(std::move(options), std::move(body)))]() mutable {
            std::exception_ptr failure;
            try {
                if constexpr (std::is_void_v<T>) {
                    job->second(job->first);
                } else {
                    slot->emplace(job->second(job->first));
                }
            } catch (...) {
                failure = std::current_exception();
            }
            job.reset();  // by the time the future is ready, the job holds nothing of the caller's
            completion->finish(std::move(failure), detail::Completion::LateCancel::ignore);
        });
    return Future<T>(completion, slot);
}

}  // namespace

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
    if (!source) throw ArgumentError("the source is a null pointer");
    Monitor monitor(options);
    const CancelScope cancellable([&] { monitor.check(); });
    Graph graph(monitor, options.scratch);
    const bool converting = steps_.empty() && sink;
    const Node result = converting
                            ? graph.input_as_it_is(sink->holds_scaling() ? source : real_values(source))
                            : lower(steps_, graph, source);
    if (sink) graph.write(result, sink, options.region);
    graph.drop_unused_work();
    if (graph.actions().empty())
        throw ArgumentError(
            "no step measures or writes, so this would produce nothing; name an output with -o");
    run_graph(graph, options, monitor);
}

std::vector<Report> Pipeline::measure(const std::shared_ptr<Source>& source,
                                      const RunOptions& options) const {
    std::vector<Report> reports;
    RunOptions collecting = options;
    collecting.on_report = [&](const Report& part) {
        if (options.on_report) options.on_report(part);
        if (reports.empty() || !reports.back().continues) return reports.push_back(part);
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
    Monitor monitor(options);
    const CancelScope cancellable([&] { monitor.check(); });
    Graph graph(monitor, options.scratch);
    const Node result = lower(steps_, graph, as_source(input));
    VolumeInfo info = cropped(result->info, options.region.value_or(result->info.whole()));
    info.readers = readers_of(graph);
    Texture output = Texture::allocate(input.device(), info, HostMemory::automatic,
                                       info.type == input.type() ? input.texels() : Texels::exact);
    graph.write(result, as_sink(output), options.region);
    graph.drop_unused_work();
    run_graph(graph, options, monitor);
    return output;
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
