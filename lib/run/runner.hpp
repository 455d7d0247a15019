#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "plan/schedule.hpp"
#include "run/monitor.hpp"

namespace volfilter {

/// Runs planned passes in turn. One for which a device has no memory after all is planned again, smaller.
class Runner {
public:
    Runner(const RunOptions& options, bool needs_device, std::filesystem::path scratch, Monitor& monitor);

    void run(Schedule schedule);

    /// These say why nothing could be planned.
    void require_textures(const Stage* stage, const std::string& step) const;
    [[noreturn]] void refuse_halo(const std::string& pass) const;
    [[noreturn]] void refuse_budget(std::size_t least) const;

    const std::size_t budget;
    /// Its memory starts as the budget. The caller takes off what is held all through the run.
    Resources resources;

private:
    void run_next();
    bool shrink(const PlannedPass& failed);
    void log(const PlannedPass& planned, std::chrono::duration<double> took) const;

    Monitor& monitor_;
    std::filesystem::path scratch_;
    Schedule schedule_;
};

double seconds_of(const Schedule& schedule);

}  // namespace volfilter
