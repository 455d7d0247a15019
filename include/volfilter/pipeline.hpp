#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "volfilter/run_options.hpp"
#include "volfilter/sink.hpp"
#include "volfilter/step.hpp"
#include "volfilter/texture.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

class Prepared;

/// Steps that run left to right: `Median{1_vox} | Gaussian{mm(1.5)}`. A pipeline holds no state of a run, so
/// any number of threads may run one at once. A `Source` of yours serves one run at a time.
class Pipeline {
public:
    static constexpr std::size_t max_steps = 1000;

    /// With no step, voxels are copied unchanged, and no device is needed.
    Pipeline() = default;
    template <class Filter, class = std::enable_if_t<is_filter<Filter>>>
    Pipeline(Filter filter) : steps_{Step(std::move(filter))} {}
    explicit Pipeline(std::vector<Step> steps);

    /// Reads steps as the command line spells them: {"median", "1vox", "gaussian", "2mm", "--border",
    /// "wrap"}.
    static Pipeline parse(const std::vector<std::string>& words, const Catalogue& catalogue);
    /// What `parse` reads back. A volume in memory has no such word.
    std::vector<std::string> words() const;
    const std::vector<Step>& steps() const { return steps_; }

    Volume operator()(const Volume& input, const RunOptions& options = {}) const;
    /// The voxels stay on the texture's device.
    Texture operator()(const Texture& input, const RunOptions& options = {}) const;
    /// Streams from source to sink, within the memory budget. The sink may be null if a step reports or
    /// writes something.
    void run(const std::shared_ptr<Source>& source, const std::shared_ptr<Sink>& sink,
             const RunOptions& options = {}) const;

    /// Runs for the reports alone, and returns each of them whole, in the order of the steps.
    std::vector<Report> measure(const std::shared_ptr<Source>& source, const RunOptions& options = {}) const;
    std::vector<Report> measure(const Volume& input, const RunOptions& options = {}) const {
        return measure(as_source(input), options);
    }

    /// Runs on a thread of the library's. Every failure arrives through the future.
    Future<Volume> run_async(Volume input, RunOptions options = {}) const;
    Future<Texture> run_async(Texture input, RunOptions options = {}) const;
    Future<void> run_async(std::shared_ptr<Source> source, std::shared_ptr<Sink> sink,
                           RunOptions options = {}) const;

    /// Makes a first run on a thread of the library's, and keeps its plan, programs and device memory.
    Future<Prepared> prepare(std::shared_ptr<Source> source, std::shared_ptr<Sink> sink,
                             RunOptions options = {}) const;
    Future<Prepared> prepare(const Texture& input, const Texture& output, RunOptions options = {}) const;
    Future<Prepared> prepare(const Volume& input, const Volume& output, RunOptions options = {}) const;
    /// Plans and compiles for a texture of that description and a texture of the result's, and runs nothing.
    Future<Prepared> prepare(const VolumeInfo& input, RunOptions options = {}) const;

private:
    std::vector<Step> steps_;
};

Pipeline operator|(const Pipeline& first, const Pipeline& second);

/// A pipeline that is run again and again, as for the frames of a viewer. For as long as its parameters and
/// its ends call for the same work on as many voxels, a run plans nothing and allocates no memory for voxels.
/// Any other change is planned anew, so the result is always that of a plain run. Copies are one and the
/// same, and their runs take turns, so a callback must not start one.
class Prepared {
public:
    /// Gives a parameter a new value: `view.set(&Window::level, 60)`. `which` counts among the steps of that
    /// filter. Throws, and changes nothing, if there is no such step or the value is out of its range. It
    /// never waits for a run, and holds from the next one on.
    template <class Filter, class T>
    void set(T Filter::*field, const std::common_type_t<T>& value, std::size_t which = 0) {
        change(
            step_info<Filter>(), which, sizeof(T),
            [&](void* filter) { return std::addressof(static_cast<Filter*>(filter)->*field = value); },
            [field](const void* from, void* to) {
                static_cast<Filter*>(to)->*field = static_cast<const Filter*>(from)->*field;
            });
    }
    /// Takes the place of the options' `region`, likewise from the next run on.
    void set_region(const std::optional<Region>& region);

    /// With the options that it was prepared with, and their priority unless one is given. The output must
    /// have the result's size and type.
    void run(const std::shared_ptr<Source>& source, const std::shared_ptr<Sink>& sink,
             std::optional<Priority> priority = {});
    void run(const Texture& input, const Texture& output, std::optional<Priority> priority = {});
    void run(const Volume& input, const Volume& output, std::optional<Priority> priority = {});

    /// The same on a thread of the library's, with the parameters as they are at the call. A run is stale
    /// once a later one has been asked to write all that it would. If it has not begun by then it is dropped,
    /// and its future throws Cancelled. The future's `cancel` also ends one that is under way.
    Future<void> run_async(std::shared_ptr<Source> source, std::shared_ptr<Sink> sink,
                           std::optional<Priority> priority = {});
    Future<void> run_async(const Texture& input, const Texture& output,
                           std::optional<Priority> priority = {});
    Future<void> run_async(const Volume& input, const Volume& output, std::optional<Priority> priority = {});

private:
    friend class Pipeline;
    struct State;

    explicit Prepared(std::shared_ptr<State> state) : state_(std::move(state)) {}
    /// `assign` sets a field of so many bytes in a filter, and says where that is. `copy` takes that field
    /// from one filter to another.
    void change(const StepInfo& filter, std::size_t which, std::size_t bytes,
                const std::function<const void*(void*)>& assign,
                std::function<void(const void*, void*)> copy);

    std::shared_ptr<State> state_;
};

}  // namespace volfilter
#pragma GCC visibility pop
