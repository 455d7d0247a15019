#pragma once

#include <array>
#include <optional>
#include <utility>

#include "cluster/block_runs.hpp"
#include "interpreter.hpp"
#include "job.hpp"
#include "reports.hpp"

namespace volfilter::python {

/// The start and the end along c, t, z, y and x. It lies in one frame, unless it is a group of a WholeStep.
using Box = std::array<std::pair<std::int64_t, std::int64_t>, 5>;

/// A job's steps as passes over blocks. Passes and volumes go by their numbers, and what it has to say goes
/// to the job's news.
class Plan {
public:
    /// `block` is z, y and x. Only the client `examines` the inputs.
    Plan(const Job& job, const std::array<std::int64_t, 3>& block, bool keeps_result, bool examines);

    /// Lets a plan look at a held volume of the job. `fetch` takes a box, and gives its voxels.
    static void let_sample(const Job& job, std::size_t volume, nb::object fetch);

    const BlockPlan& blocks() const { return plan_; }
    const BlockPass& pass(std::size_t number) const { return plan_.passes().at(number); }
    Reduction& reduction(std::size_t number) const;
    const WholeStep& whole(std::size_t number) const;
    /// Those that blocks run with.
    const RunOptions& options() const { return options_; }
    void set_options(RunOptions options);

    std::vector<std::string> files_read() const;
    /// Keeps those out of an output who could not read the inputs.
    void restrict_folder(const std::string& path) const;
    /// From now on reports are printed as the command prints them, and the steps' own files are written.
    void begin_outputs(command::Console& console, const std::vector<std::string>& stores, bool force);
    void commit_outputs();

private:
    Pipeline pipeline_;
    RunOptions options_;
    Monitor monitor_{options_};
    BlockPlan plan_;
    std::optional<command::ReportPrinter> printer_;
};

void bind_plans(nb::module_& module);

}  // namespace volfilter::python
