#pragma once

#include "volfilter/step.hpp"

/// What the command says about steps, on standard output. All of it comes from their declarations.
namespace volfilter::command {

/// "SIGMA", or "--border"
std::string label(const Parameter& parameter);
/// "gaussian [SIGMA]"
std::string synopsis(const StepInfo& step);
/// "number from 0.1 to 100, default 4"
std::string values(const Parameter& parameter);

void print_list(const Catalogue& catalogue);
void print_list_as_json(const Catalogue& catalogue);
/// The reference page, docs/steps.md.
void print_list_as_markdown(const Catalogue& catalogue);
void print_help(const StepInfo& step);

}  // namespace volfilter::command
