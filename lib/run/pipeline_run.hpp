#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "run/graph_run.hpp"
#include "run/on_device.hpp"

namespace volfilter {

/// The outermost part of a run. Each of the others lies within the one before it: a PipelineRun has a
/// GraphRun for each evaluation and one for its products, which has a PassRun for each pass, which has a
/// DeviceRun for each device, which has a BrickRun for each brick.
class PipelineRun {
public:
    enum class Plans { drop, keep };

    PipelineRun(RunOptions options, Plans plans) : options_(std::move(options)), plans_(plans) {}

    /// Has `lower` fill a graph, plans and does all its actions, and only then commits their sinks. After a
    /// failure, every sink has been discarded.
    ///
    /// If the graph of the last run was one chain, `renew` is first asked whether it can bring that up to
    /// date.
    void run(const std::function<void(Work&)>& lower, const std::function<bool(Work&)>& renew = {});
    /// Does all that such a run would before it reads a voxel, and waits for the compiler. Steps that are
    /// lowered from what they read are left to the first run.
    void plan(const std::function<void(Work&)>& lower);
    /// They may be changed between runs, but for those that a plan rests on: the devices, the path and
    /// memory.
    RunOptions& options() { return options_; }

private:
    /// A GraphRun that was kept, and what it was planned for.
    struct Kept {
        std::unique_ptr<GraphRun> run{};
        std::size_t bytes = 0;
        std::vector<Device> devices{};
    };

    /// The plan that was kept for that turn, if it will do, or a new one.
    Kept plan_for(std::size_t turn, Work& work, const AnyValue& goal, const DeviceChoice& choice);
    /// Does what `goal` needs or, if there is none, what the products do.
    void compute(Work& work, const AnyValue& goal);
    void deliver(Work& work);
    std::unique_ptr<Work> new_work(Work::Evaluator evaluator);

    RunOptions options_;
    Plans plans_;
    Monitor monitor_{options_};
    std::unique_ptr<Work> chain_;
    /// One for each call of `compute` in a run.
    std::vector<Kept> kept_;
    std::size_t turn_ = 0;
};

/// An evaluator for those who only look at a graph, and have no device. It reads volumes, and refuses to
/// compute any.
void evaluate_by_reading(Work& work, const AnyValue& goal);

}  // namespace volfilter
