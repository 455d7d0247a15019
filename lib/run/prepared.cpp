#include <fmt/core.h>

#include <list>
#include <mutex>

#include "run/background.hpp"
#include "run/on_device.hpp"
#include "run/pipeline_run.hpp"
#include "run/right_of_way.hpp"
#include "run/settings.hpp"
#include "volfilter/on_device.hpp"
#include "volfilter/pipeline.hpp"

namespace volfilter {

/// The ends of a run, and what tells its output from others.
struct Ends {
    Ends(std::shared_ptr<Source> from, std::shared_ptr<Sink> to)
        : source(std::move(from)), sink(std::move(to)), output(sink.get()) {}
    Ends(const Texture& from, const Texture& to)
        : source(as_source(from)), sink(as_sink(to)), output(to.state().get()) {}
    Ends(const Volume& from, const Volume& to)
        : source(as_source(from)), sink(std::make_shared<VolumeSink>(to)) {
        if (to.empty()) throw ArgumentError("the output volume is empty");
        output = to.frame(0).data;
    }

    std::shared_ptr<Source> source;
    std::shared_ptr<Sink> sink;
    const void* output = nullptr;
};

struct Prepared::State {
    /// A run that has been asked for.
    struct Request {
        Ends ends;
        Settings settings;
        Priority priority;
        bool is_stale = false;
    };

    State(const std::vector<Step>& given, const RunOptions& options)
        : priority(options.priority),
          should_cancel(options.should_cancel),
          settings{.region = options.region},
          steps(given),
          pipeline_run(options, PipelineRun::Plans::keep) {
        for (const Step& step : given) settings.filters.push_back(step.copy());
    }

    /// Those that wait, and would write nothing that this one does not, are stale from now on.
    std::shared_ptr<Request> request(Ends ends, std::optional<Priority> its_priority) {
        const std::lock_guard lock(asking);
        std::erase_if(waiting, [&](const std::weak_ptr<Request>& one) {
            const std::shared_ptr<Request> earlier = one.lock();
            if (!earlier) return true;
            const std::optional<Region>& its_region = earlier->settings.region;
            const bool is_covered =
                !settings.region || (its_region && settings.region->contains(*its_region));
            return earlier->is_stale =
                       is_covered && ends.output != nullptr && earlier->ends.output == ends.output;
        });
        return std::make_shared<Request>(Request{std::move(ends), settings, its_priority.value_or(priority)});
    }

    void run(const Request& request, const std::function<bool()>& stops) {
        const std::lock_guard lock(turn);
        if (const std::lock_guard reading(asking); request.is_stale) throw Cancelled();
        // Before the plan is touched, which a run that fails gives up.
        if (stops && stops()) throw Cancelled();
        RunOptions& options = pipeline_run.options();
        options.priority = request.priority;
        options.should_cancel = stops;
        const bool has_same_region =
            std::exchange(options.region, request.settings.region) == request.settings.region;
        const std::vector<Field> changed = steps.take(request.settings);
        const auto lower = [&](Work& work) {
            work.lower_into(steps.steps(), request.ends.source, request.ends.sink, options.region);
        };
        pipeline_run.run(lower, [&](Work& work) {
            return has_same_region && work.take_ends(request.ends.source, request.ends.sink) &&
                   work.arguments.renew(changed);
        });
    }

    void run(Ends ends, std::optional<Priority> its_priority) {
        run(*request(std::move(ends), its_priority), should_cancel);
    }

    static Future<void> run_async(const std::shared_ptr<State>& state, Ends ends,
                                  std::optional<Priority> priority) {
        const std::shared_ptr<Request> asked = state->request(std::move(ends), priority);
        {
            const std::lock_guard lock(state->asking);
            state->waiting.push_back(asked);
        }
        return in_background<void>(
            {.should_cancel = state->should_cancel, .priority = asked->priority},
            [state, asked](const RunOptions& with) { state->run(*asked, with.should_cancel); });
    }

    /// `first` is given the new state, and what stops the future.
    template <class First>
    static Future<Prepared> begin(const std::vector<Step>& given, RunOptions options, First first) {
        const auto state = std::make_shared<State>(given, options);
        const RightOfWay announced(options.priority);
        options.priority = Priority::normal;  // it may take seconds
        return in_background<Prepared>(std::move(options), [state, first](const RunOptions& with) {
            first(*state, with.should_cancel);
            return Prepared(state);
        });
    }

    const Priority priority;
    const std::function<bool()> should_cancel;

    std::mutex asking;  // for the next three, and whether a request is stale
    Settings settings;
    std::uint64_t changes = 0;
    std::list<std::weak_ptr<Request>> waiting;

    std::mutex turn;  // for the rest
    SettableSteps steps;
    PipelineRun pipeline_run;
};

Future<Prepared> Pipeline::prepare(std::shared_ptr<Source> source, std::shared_ptr<Sink> sink,
                                   RunOptions options) const {
    const auto first_run = [ends = Ends(std::move(source), std::move(sink))](
                               Prepared::State& state, const std::function<bool()>& stops) {
        state.run(*state.request(ends, {}), stops);
    };
    return Prepared::State::begin(steps_, std::move(options), first_run);
}

Future<Prepared> Pipeline::prepare(const Texture& input, const Texture& output, RunOptions options) const {
    return prepare(as_source(input), as_sink(output), std::move(options));
}

Future<Prepared> Pipeline::prepare(const Volume& input, const Volume& output, RunOptions options) const {
    const Ends ends(input, output);
    return prepare(ends.source, ends.sink, std::move(options));
}

Future<Prepared> Pipeline::prepare(const VolumeInfo& input, RunOptions options) const {
    const auto plan = [input](Prepared::State& state, const std::function<bool()>& stops) {
        RunOptions& with = state.pipeline_run.options();
        with.should_cancel = stops;
        const Device device = with.devices.empty() ? Device::get_default() : with.devices.front();
        state.pipeline_run.plan([&](Work& work) {
            const Node result = work.lower(state.steps.steps(), source_like_a_texture(device, input));
            Graph(work).write(result, sink_like_a_texture(device, result->info), with.region);
        });
    };
    return Prepared::State::begin(steps_, std::move(options), plan);
}

void Prepared::run(const std::shared_ptr<Source>& source, const std::shared_ptr<Sink>& sink,
                   std::optional<Priority> priority) {
    state_->run({source, sink}, priority);
}

void Prepared::run(const Texture& input, const Texture& output, std::optional<Priority> priority) {
    state_->run({input, output}, priority);
}

void Prepared::run(const Volume& input, const Volume& output, std::optional<Priority> priority) {
    state_->run({input, output}, priority);
}

Future<void> Prepared::run_async(std::shared_ptr<Source> source, std::shared_ptr<Sink> sink,
                                 std::optional<Priority> priority) {
    return State::run_async(state_, {std::move(source), std::move(sink)}, priority);
}

Future<void> Prepared::run_async(const Texture& input, const Texture& output,
                                 std::optional<Priority> priority) {
    return State::run_async(state_, {input, output}, priority);
}

Future<void> Prepared::run_async(const Volume& input, const Volume& output,
                                 std::optional<Priority> priority) {
    return State::run_async(state_, {input, output}, priority);
}

void Prepared::set_region(const std::optional<Region>& region) {
    const std::lock_guard lock(state_->asking);
    state_->settings.region = region;
}

void Prepared::change(const StepInfo& filter, std::size_t which, std::size_t bytes,
                      const std::function<const void*(void*)>& assign,
                      std::function<void(const void*, void*)> copy) {
    const std::lock_guard lock(state_->asking);
    Settings& settings = state_->settings;
    std::size_t seen = 0;
    for (std::size_t i = 0; i < settings.filters.size(); ++i) {
        if (&state_->steps.steps()[i].info() != &filter || seen++ != which) continue;
        const std::shared_ptr<void> changed = filter.copy(settings.filters[i].get());
        const auto offset =
            static_cast<const char*>(assign(changed.get())) - static_cast<const char*>(changed.get());
        const Step checked(filter, changed);
        settings.filters[i] = changed;
        settings.changes[{i, offset}] = {++state_->changes, bytes, std::move(copy)};
        return;
    }
    throw ArgumentError(fmt::format("the pipeline has {} step(s) '{}', so none with the number {}", seen,
                                    filter.name, which));
}

}  // namespace volfilter
