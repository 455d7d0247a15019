#include <fmt/core.h>

#include <map>
#include <mutex>

#include "run/background.hpp"
#include "run/pipeline_run.hpp"
#include "volfilter/on_device.hpp"
#include "volfilter/pipeline.hpp"

namespace volfilter {
namespace {

std::shared_ptr<Sink> into(const Volume& output) {
    if (output.empty()) throw ArgumentError("the output volume is empty");
    return std::make_shared<VolumeSink>(output);
}

}  // namespace

struct Prepared::State {
    State(const std::vector<Step>& given, const RunOptions& options)
        : region(options.region), run(options, PipelineRun::Plans::keep) {
        for (const Step& step : given) steps.emplace_back(step.info(), filters.emplace_back(step.copy()));
    }

    /// Makes the changes that have been asked for, and says where.
    std::vector<Field> take_changes() {
        const std::lock_guard lock(changing);
        std::vector<Field> changed;
        for (const auto& [place, change] : std::exchange(changes, {}))
            changed.emplace_back(change.assign(filters[place.first].get()), change.bytes);
        return changed;
    }

    struct Change {
        std::function<const void*(void*)> assign;
        std::size_t bytes;
    };

    /// Its own copies, which are changed where they lie, so that a graph can read its arguments again.
    std::vector<std::shared_ptr<void>> filters;
    std::vector<Step> steps;
    /// By the step, and the field's offset in it.
    std::map<std::pair<std::size_t, std::ptrdiff_t>, Change> changes;
    std::mutex changing;
    std::optional<Region> region;
    PipelineRun run;
    std::mutex turn;
};

Future<Prepared> Pipeline::prepare(std::shared_ptr<Source> source, std::shared_ptr<Sink> sink,
                                   RunOptions options) const {
    const auto first_run = [steps = steps_, source = std::move(source), sink = std::move(sink),
                            callers = options.should_cancel](const RunOptions& with) {
        Prepared prepared(std::make_shared<Prepared::State>(steps, with));
        prepared.run(source, sink);
        prepared.state_->run.cancel_by(callers);  // and no longer by the future
        return prepared;
    };
    return in_background<Prepared>(std::move(options), first_run);
}

Future<Prepared> Pipeline::prepare(const Texture& input, const Texture& output, RunOptions options) const {
    return prepare(as_source(input), as_sink(output), std::move(options));
}

Future<Prepared> Pipeline::prepare(const Volume& input, const Volume& output, RunOptions options) const {
    return prepare(as_source(input), into(output), std::move(options));
}

void Prepared::run(const std::shared_ptr<Source>& source, const std::shared_ptr<Sink>& sink) {
    const std::lock_guard lock(state_->turn);
    const std::vector<Field> changed = state_->take_changes();
    state_->run.run(
        [&](Work& work) { work.lower_into(state_->steps, source, sink, state_->region); },
        [&](Work& work) { return work.take_ends(source, sink) && work.arguments.renew(changed); });
}

void Prepared::run(const Texture& input, const Texture& output) {
    run(as_source(input), as_sink(output));
}

void Prepared::run(const Volume& input, const Volume& output) {
    run(as_source(input), into(output));
}

void Prepared::change(const StepInfo& filter, std::size_t which, std::size_t bytes,
                      std::function<const void*(void*)> assign) {
    const std::lock_guard lock(state_->changing);
    std::size_t seen = 0;
    for (std::size_t i = 0; i < state_->steps.size(); ++i) {
        if (&state_->steps[i].info() != &filter || seen++ != which) continue;
        const std::shared_ptr<void> trial = state_->steps[i].copy();
        const auto offset =
            static_cast<const char*>(assign(trial.get())) - static_cast<const char*>(trial.get());
        const Step checked(filter, trial);
        state_->changes.insert_or_assign({i, offset}, State::Change{std::move(assign), bytes});
        return;
    }
    throw ArgumentError(fmt::format("the pipeline has {} step(s) '{}', so none with the number {}", seen,
                                    filter.name, which));
}

}  // namespace volfilter
