#include "filters/registration/solver_kernel.hpp"

#include <fmt/core.h>

#include "device/context.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::registration {

KernelSource solver_source(const Target& target, std::string_view file, std::vector<KernelStruct> structs,
                           std::string_view options) {
    const DeviceInfo& info = target.device.info();
    std::string all = target.uses_cpu_schedule()
                          ? fmt::format("-DGROUP_ROWS=1 -DCPU_SCHEDULE -DVECTOR_BYTES={}", info.vector_bytes)
                          : fmt::format("-DGROUP_ROWS={}", frameworks::group_rows(target));
    for (const char* role : {"INPUT", "SECOND", "OUTPUT"})
        all += fmt::format(" -D{0}_BITS=32 -D{0}_SIGNED=1 -D{0}_FLOAT=1", role);
    if (info.rounds_division) all += " -cl-fp32-correctly-rounded-divide-sqrt";
    return frameworks::embedded(file, fmt::format("{} {}", all, options), std::move(structs));
}

void compile_ahead(const Target& target, const KernelSource& source) {
    detail::context_of(target.device).programs.request(target.device, source, detail::Urgency::soon);
}

}  // namespace volfilter::registration
