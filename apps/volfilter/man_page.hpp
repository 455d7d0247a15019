#pragma once

#include "volfilter/step.hpp"

namespace volfilter::command {

/// volfilter(1), in roff, from the declarations of the options and the steps.
void print_man_page(const Catalogue& catalogue);

}  // namespace volfilter::command
