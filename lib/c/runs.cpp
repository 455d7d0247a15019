// Pipelines, their runs, and the futures of those.
#include <cmath>

#include "c/handles.hpp"
#include "filters/transforms/found.hpp"
#include "platform/threads.hpp"
#include "preparing/words.hpp"
#include "volfilter/catalogue.hpp"
#include "volfilter/filters/names.hpp"
#include "volfilter/pipeline.hpp"

namespace volfilter::c {
namespace {

/// The arguments that every kind of run has.
struct Run {
    const volfilter_options& options;
    Pipeline pipeline;

    Run(const volfilter_pipeline* steps, const volfilter_options* given_options)
        : options(or_defaults(given_options)), pipeline(with_names(steps, options)) {}

    std::shared_ptr<Source> source(const char* path) const {
        return open(given(path, "input"), options.read);
    }
    std::shared_ptr<Sink> sink(const char* path) const {
        return path != nullptr ? create(path, options.write) : nullptr;
    }
};

std::vector<std::string> words_of(const char* const* words, size_t count) {
    std::vector<std::string> all;
    for (size_t i = 0; i < count; ++i) all.emplace_back(given(given(words, "words")[i], "words[i]"));
    return all;
}

}  // namespace

Pipeline with_names(const volfilter_pipeline* steps, const volfilter_options& options) {
    Pipeline pipeline = given(steps, "pipeline")->pipeline;
    if (pipeline.steps().empty()) return pipeline;
    for (const auto& [name, transform] : options.named_transforms)
        pipeline = transforms::Naming{name, transform} | pipeline;
    if (options.named.empty()) return pipeline;
    pipeline = Use{Operand::named("input")} | pipeline;
    for (const auto& [name, volume] : options.named) pipeline = Use{volume} | As{name} | pipeline;
    return pipeline;
}

}  // namespace volfilter::c

using namespace volfilter;

volfilter_status volfilter_pipeline_parse(const char* const* words, size_t count,
                                          const volfilter_options* options, volfilter_pipeline** pipeline) {
    return c::made(pipeline, "pipeline", [&] {
        Catalogue steps = catalogue(c::or_defaults(options).read);
        steps.compress = c::or_defaults(options).write.compress;
        steps.strip_metadata = c::or_defaults(options).write.strip_metadata;
        steps.pyramid = c::or_defaults(options).write.pyramid;
        steps.zarr_version = c::or_defaults(options).write.zarr_version;
        steps.dicom_reference = c::or_defaults(options).write.dicom_reference;
        return Pipeline::parse(c::words_of(words, count), steps);
    });
}

void volfilter_pipeline_free(volfilter_pipeline* pipeline) {
    delete pipeline;
}

volfilter_status volfilter_prepare(const char* const* words, size_t count, const volfilter_type* types,
                                   size_t type_count, const volfilter_options* options) {
    return c::guarded([&] {
        std::vector<PixelType> all;
        for (size_t i = 0; i < type_count; ++i) all.push_back(c::pixel_type(c::given(types, "types")[i]));
        const volfilter_options& own = c::or_defaults(options);
        preparing::prepare_words(c::words_of(words, count), catalogue(own.read), all, own.run);
    });
}

volfilter_status volfilter_run(const volfilter_pipeline* pipeline, const volfilter_volume* input,
                               const volfilter_options* options, volfilter_volume** result) {
    return c::made(result, "result", [&] {
        const c::Run run(pipeline, options);
        return run.pipeline(c::given(input, "input")->volume, run.options.run);
    });
}

volfilter_status volfilter_run_file(const volfilter_pipeline* pipeline, const char* input, const char* output,
                                    const volfilter_options* options) {
    return c::guarded([&] {
        const c::Run run(pipeline, options);
        run.pipeline.run(run.source(input), run.sink(output), run.options.run);
    });
}

volfilter_status volfilter_run_async(const volfilter_pipeline* pipeline, const volfilter_volume* input,
                                     const volfilter_options* options, volfilter_future** future) {
    return c::made(future, "future", [&] {
        const c::Run run(pipeline, options);
        const Future<Volume> volume =
            run.pipeline.run_async(c::given(input, "input")->volume, run.options.run);
        return volfilter_future{volume.completion(), volume};
    });
}

volfilter_status volfilter_run_file_async(const volfilter_pipeline* pipeline, const char* input,
                                          const char* output, const volfilter_options* options,
                                          volfilter_future** future) {
    return c::made(future, "future", [&] {
        const c::Run run(pipeline, options);
        return run.pipeline.run_async(run.source(input), run.sink(output), run.options.run).completion();
    });
}

volfilter_status volfilter_measure(const volfilter_pipeline* pipeline, const volfilter_volume* input,
                                   const volfilter_options* options, volfilter_report** first) {
    return c::guarded([&] {
        *c::given(first, "first") = nullptr;
        const c::Run run(pipeline, options);
        std::unique_ptr<volfilter_report> list;
        std::unique_ptr<volfilter_report>* end = &list;
        for (Report& report : run.pipeline.measure(c::given(input, "input")->volume, run.options.run)) {
            *end = std::make_unique<volfilter_report>(volfilter_report{std::move(report)});
            end = &(*end)->next;
        }
        *first = list.release();
    });
}

volfilter_status volfilter_future_wait(const volfilter_future* future, double seconds, int* ready) {
    return c::guarded([&] {
        *c::given(ready, "ready") = 0;
        if (!(seconds >= 0)) throw ArgumentError(fmt::format("a future cannot wait for {} seconds", seconds));
        detail::Completion& completion = *c::given(future, "future")->completion;
        if (std::isinf(seconds)) completion.wait();
        *ready = completion.wait_for(std::chrono::duration<double>(seconds));
    });
}

volfilter_status volfilter_future_get(const volfilter_future* future, volfilter_volume** result) {
    return c::guarded([&] {
        if (result != nullptr) *result = nullptr;
        Future<void>(c::given(future, "future")->completion).get();
        if (result != nullptr && future->volume) *result = new volfilter_volume{future->volume->get()};
    });
}

volfilter_status volfilter_future_cancel(const volfilter_future* future) {
    return c::guarded([&] { c::given(future, "future")->completion->cancel(); });
}

volfilter_status volfilter_future_on_ready(const volfilter_future* future, volfilter_callback callback,
                                           void* context) {
    return c::guarded([&] {
        const auto call = [callback = c::given(callback, "callback"), context] { callback(context); };
        // A listener must not block, and the caller's function might.
        c::given(future, "future")->completion->on_finish([call](const std::exception_ptr& /*failure*/) {
            run_in_background(call);
        });
    });
}

void volfilter_future_free(volfilter_future* future) {
    delete future;
}
