#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "volfilter/extend/stage.hpp"

namespace volfilter::registration {

/// The kernel `name` of an embedded file, for a solver that launches it by itself. It may include
/// <worker.cl>: the schedule is the target's, and Input and Output are floats.
Kernel solver_kernel(const Target& target, std::string_view file, const std::string& name,
                     std::vector<KernelStruct> structs = {}, std::string_view options = {});

}  // namespace volfilter::registration
