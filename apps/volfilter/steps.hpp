#pragma once

#include "volfilter/step.hpp"

/// What the command says about steps, on standard output. All of it comes from their declarations.
namespace volfilter::command {

void print_list(const Catalogue& catalogue);
void print_list_as_json(const Catalogue& catalogue);
/// The reference page, docs/steps.md.
void print_list_as_markdown(const Catalogue& catalogue);
void print_help(const StepInfo& step);

}  // namespace volfilter::command
