#include "frameworks/words.hpp"

#include <algorithm>

#include "core/tiling.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::frameworks {

std::int64_t worker_size(const Target& target) {
    return target.uses_cpu_schedule() ? 1 : group_width * group_rows(target);
}

std::int64_t word_workers(const Target& target, const Extent& box) {
    if (target.uses_cpu_schedule()) return cpu_workers(target, box);
    const std::int64_t words = ceil_div(box.x, 32) * box.y * box.z;
    return std::min<std::int64_t>(ceil_div(words, worker_size(target)),
                                  32 * target.device.info().compute_units);
}

Grid word_grid(const Target& target, const Extent& box) {
    return word_workers(target, box) * worker_size(target);
}

Kernel mask_kernel(const Launch& launch, std::string_view file, const std::string& name, PixelType type,
                   const std::string& options, std::vector<KernelStruct> structs) {
    std::vector<Brick> inputs{launch.inputs.front()};
    inputs.front().type = size_of(type) == 1   ? PixelType::uint8
                          : size_of(type) == 2 ? PixelType::uint16
                                               : PixelType::uint32;
    return built_in(launch.with(inputs, nullptr), file, name, options, std::move(structs));
}

}  // namespace volfilter::frameworks
