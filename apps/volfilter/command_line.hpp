#pragma once

#include <optional>
#include <string>
#include <vector>

#include "volfilter/io.hpp"
#include "volfilter/run_options.hpp"

namespace volfilter::command {

/// An option that may stand anywhere on the line.
struct GlobalOption {
    std::vector<std::string> names;  ///< with their dashes
    std::string value;               ///< what it takes; empty for a flag
    std::string help;
};

/// The options that may stand anywhere on the line, and the words between them.
struct CommandLine {
    /// The input and the steps with their own options, or a subcommand and what follows it.
    std::vector<std::string> words;
    std::optional<std::string> output;
    std::optional<std::string> device;
    ReadOptions read;
    WriteOptions write;
    RunOptions run;
    bool verbose = false;
    bool quiet = false;
    bool version = false;
    /// The text to show, if the line asks for it.
    std::optional<std::string> help;
};

/// Throws ArgumentError.
CommandLine parse_command_line(int argc, char** argv);

std::vector<GlobalOption> global_options();

}  // namespace volfilter::command
