#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "volfilter/extend/stage.hpp"

namespace volfilter::registration {

/// An embedded file, for a solver that launches its kernels by itself. It may include
/// <worker.cl>: the schedule is the target's, and Input and Output are floats.
KernelSource solver_source(const Target& target, std::string_view file,
                           std::vector<KernelStruct> structs = {}, std::string_view options = {});

inline Kernel solver_kernel(const Target& target, std::string_view file, const std::string& name,
                            std::vector<KernelStruct> structs = {}, std::string_view options = {}) {
    return {solver_source(target, file, std::move(structs), options), name, target.device};
}

/// Has a program compiled in the background, as the rehearsal of a stage does.
void compile_ahead(const Target& target, const KernelSource& source);

}  // namespace volfilter::registration
