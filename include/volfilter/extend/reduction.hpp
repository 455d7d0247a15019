#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "volfilter/extend/common.hpp"

#pragma GCC visibility push(default)
namespace volfilter::frameworks {

/// The work-groups of a reduction's launch.
std::int64_t reduction_groups(const Target& target, const Extent& extent);

namespace untyped {
/// Throws unless the scratch holds that many words, and the inputs are what the kernel reads.
void require_reducible(const Launch& launch, std::size_t words, bool masked);
}  // namespace untyped

/// The kernel that `run_reduction` launches, which is all that a rehearsal has to ask for.
template <class Parameters>
Kernel reduction_kernel(const Launch& launch, KernelSource source, bool masked = false) {
    if (masked) source.options += " -DMASKED";
    source.structs.push_back(kernel_struct<Parameters>("Parameters"));
    return kernel_for(launch, std::move(source), "reduction");
}

/// Runs a kernel that includes <frameworks/reduction.cl>, and returns the first `words` of its result.
/// The stage's scratch must hold them. If `masked`, the input after the first is a mask of 8 bits.
template <class Parameters>
std::vector<std::uint32_t> run_reduction(const Launch& launch, KernelSource source,
                                         const Parameters& parameters, std::size_t words,
                                         bool masked = false) {
    untyped::require_reducible(launch, words, masked);
    const Target& target = launch.target;
    const Extent& extent = launch.region.extent;
    const std::int64_t groups = reduction_groups(target, extent);
    const Grid grid =
        target.uses_cpu_schedule() ? Grid(1, groups) : Grid(group_width, groups * group_rows(target));

    const Brick& in = launch.inputs.front();
    const Brick& second = launch.inputs.back();
    const Brick& mask = launch.inputs[masked ? 1 : 0];
    const Kernel kernel = reduction_kernel<Parameters>(launch, std::move(source), masked);
    const Future<void> cleared = launch.scratch.zero();
    const Future<void> counted =
        kernel(grid, in.memory, in.shape, second.memory, second.shape, mask.memory, mask.shape,
               to_int3(launch.region.start), to_int3(extent), parameters, launch.table, launch.scratch);
    std::vector<std::uint32_t> result(words);
    launch.scratch.read_bytes(result.data(), words * sizeof(std::uint32_t), nullptr).get();
    cleared.get();
    counted.get();
    return result;
}

/// The sets of bins that the scratch must hold for `count_in_bins`.
inline std::int64_t copies_of_bins(const Target& target, const Extent& extent) {
    return target.uses_cpu_schedule() ? cpu_workers(target, extent) : 1;
}

/// Runs a kernel that includes <frameworks/counting.cl>.
template <class Parameters>
Reduction::Partial count_in_bins(const Launch& launch, KernelSource source, const Parameters& parameters,
                                 std::uint32_t bins, bool masked = false) {
    const std::vector<std::uint32_t> words =
        run_reduction(launch, std::move(source), parameters,
                      bins * copies_of_bins(launch.target, launch.region.extent), masked);
    Reduction::Partial counts(bins);
    for (auto copy = words.begin(); copy != words.end(); copy += bins)
        std::transform(counts.begin(), counts.end(), copy, counts.begin(), std::plus());
    return counts;
}

}  // namespace volfilter::frameworks
#pragma GCC visibility pop
