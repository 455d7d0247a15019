#pragma once

#include <chrono>
#include <filesystem>
#include <map>

#include "plan/fingerprint.hpp"
#include "plan/schedule.hpp"
#include "run/pass_run.hpp"

namespace volfilter {

/// Does a schedule: its passes in turn, what the host has to conclude after them, and its loops. A pass for
/// which a device has no memory after all is planned again, smaller.
class GraphRun {
public:
    /// `resources.memory` is the whole budget.
    GraphRun(Schedule schedule, Resources resources, std::filesystem::path scratch);

    const Schedule& schedule() const { return schedule_; }
    /// Whether its programs have been requested just now, and not by an earlier run.
    bool is_first_of_its_kind() const { return is_first_of_its_kind_; }

    /// Makes it keep its passes and their memory after a run, if they all fit into `most` bytes at once.
    /// Gives what they then take.
    std::optional<std::size_t> keep(const Work& work, std::size_t most);
    bool is_kept() const { return !fingerprint_.empty(); }
    /// For one that keeps them: takes another graph in place of its own, if its plans will do for that.
    bool adopt(const Work& work, const AnyValue& goal);

    void run(const Work& work, Monitor& monitor);
    /// Lets go of the graph, as a run does at its end. In place of a first run, the passes may take their
    /// memory now, if all values are known.
    void set_aside(bool takes_memory);
    /// For a block of a cluster, which has passes and no actions.
    void run_passes(Monitor& monitor);

private:
    /// A loop that is under way.
    struct Turning {
        std::size_t begin;  ///< its first task
        std::size_t end;
        bool keeps_memory;
        std::int64_t rounds = 0;
        /// Of a loop that settles. Empty until a round has been made with the present bricks.
        std::optional<PassRun::Bricks> due{};
        std::int64_t visits = 0;
    };

    Agenda agenda() const;
    std::size_t memory_of(std::size_t first_task, std::size_t end_task) const;
    void begin_loop(const Work& work, std::size_t task);
    /// Returns the task that comes next.
    std::size_t end_round(const Work& work, const Action& action, Monitor& monitor);
    void run_passes(PlannedPasses& passes, Monitor& monitor);
    /// Empty, or the passes that are to take its place.
    PlannedPasses run_pass(const PlannedPass& planned, Monitor& monitor);
    PassRun& ready(const PlannedPass& planned);
    PlannedPasses shrunk(const PlannedPass& failed, Monitor& monitor);
    /// Frees its memory.
    void release(const PlannedPass& planned);

    Schedule schedule_;
    Resources resources_;
    std::filesystem::path scratch_;
    bool is_first_of_its_kind_;
    /// Empty unless it keeps its passes.
    Fingerprint fingerprint_;
    std::vector<Turning> loops_;  // the innermost last
    std::map<const PlannedPass*, PassRun> pass_runs_;
    double seconds_left_ = 0;
};

}  // namespace volfilter
