#pragma once

#include "support/volumes.hpp"

/// These copy the input: a brick that stands on the caller's memory takes none, however large it is.
namespace test {

/// The least budget that `pipeline` accepts for `input`.
inline std::size_t least_budget(const vf::Pipeline& pipeline, const vf::Volume& input,
                                vf::RunOptions options) {
    options.memory = 1;
    options.host_memory = vf::HostMemory::copy;
    try {
        pipeline(input, options);
    } catch (const vf::BudgetError& error) {
        return error.least();
    }
    return options.memory;
}

/// A result, and how it was cut up.
struct Streamed {
    vf::Volume output;
    int passes = 0;
    int scratch_files = 0;
    std::int64_t most_bricks = 0;
};

inline Streamed run_within(std::size_t budget, const vf::Pipeline& pipeline, const vf::Volume& input,
                           vf::RunOptions options) {
    Streamed run;
    options.memory = budget;
    options.host_memory = vf::HostMemory::copy;
    options.on_log = [&](const std::string& line) {
        const std::size_t end = line.find(" brick(s)");
        if (end == std::string::npos) return;
        ++run.passes;
        run.scratch_files += line.find("to scratch") == std::string::npos ? 0 : 1;
        run.most_bricks =
            std::max<std::int64_t>(run.most_bricks, std::stoll(line.substr(line.rfind(' ', end - 1))));
    };
    run.output = pipeline(input, options);
    return run;
}

/// Whether the least budget that will do gives the same bytes as an ample one.
inline bool is_same_in_bricks(const vf::Pipeline& pipeline, const vf::Volume& input,
                              const vf::RunOptions& options) {
    return same_bytes(run_within(least_budget(pipeline, input, options), pipeline, input, options).output,
                      pipeline(input, options));
}

}  // namespace test
