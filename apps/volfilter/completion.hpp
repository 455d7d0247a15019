#pragma once

#include <string>
#include <vector>

#include "volfilter/step.hpp"

namespace volfilter::command {

/// For the scripts in completion/. `words` are those of a line so far, and the last is being typed. Prints
/// what it may become, one to a line; and nothing where the shell should offer files.
void print_completions(std::vector<std::string> words, const Catalogue& catalogue);

}  // namespace volfilter::command
