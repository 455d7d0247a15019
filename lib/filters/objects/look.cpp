#include "filters/objects/look.hpp"

#include <algorithm>

#include "frameworks/words.hpp"
#include "volfilter/extend/reduction.hpp"

namespace volfilter::objects {
namespace {

/// The order of `Seen` in look.cl, which says what they are.
enum Seen { seen_pairs, seen_changes, seen_singles, seen_ones, seen_zeros, seen_fractions, seen_words };

Kernel look_kernel(const Launch& launch) {
    const PixelType type = launch.inputs.front().type;
    return frameworks::mask_kernel(launch, "objects/look.cl", "look", type,
                                   type == PixelType::float32 ? "-DARE_FLOATS" : "");
}

}  // namespace

bool Look::is_of_labels(std::int64_t time, std::int64_t channel) const {
    const Partial& seen = frames_.at({time, channel});
    const bool has_several_values = (seen[seen_ones] & seen[seen_zeros]) != 0;
    const std::uint64_t changes = seen[seen_changes];
    // In real label maps at most 29% of the neighbours differ, and in scans at least 57%.
    const bool is_rough = changes > 1 && 10 * changes > 4 * seen[seen_pairs];
    // A saturated scan and a blurred mask are mostly flat too, but their values change in ramps.
    const bool has_ramps = changes >= 64 && seen[seen_singles] >= changes;
    return has_several_values && seen[seen_fractions] == 0 && !is_rough && !has_ramps;
}

Region Look::needs(std::size_t /*input*/, const Region& output) const {
    return with_halo(output, {1, 0, 0}, Border::nearest, volume_);
}

std::size_t Look::scratch(const Target& /*target*/, const Extent& /*extent*/) const {
    return seen_words * sizeof(std::uint32_t);
}

void Look::rehearse(const Launch& launch) const {
    look_kernel(launch);
}

Reduction::Partial Look::run(const Launch& launch) const {
    const Target& target = launch.target;
    const Brick& in = launch.inputs.front();
    const std::int64_t groups = frameworks::reduction_groups(target, launch.region.extent);
    const Grid grid = target.uses_cpu_schedule()
                          ? Grid(1, groups)
                          : Grid(frameworks::group_width, groups * frameworks::group_rows(target));
    launch.scratch.zero().get();
    look_kernel(launch)(grid, in.memory, in.shape, to_int3(launch.region.start),
                        to_int3(launch.region.extent), launch.scratch);
    std::array<std::uint32_t, seen_words> seen{};
    launch.scratch.read_bytes(seen.data(), sizeof seen, nullptr).get();
    return {seen.begin(), seen.end()};
}

void Look::merge(std::int64_t time, std::int64_t channel, const Partial& partial) {
    Partial& seen = frames_.try_emplace({time, channel}, std::size_t{seen_words}).first->second;
    for (int i = 0; i < seen_words; ++i)
        seen[i] = i < seen_ones ? seen[i] + partial[i] : seen[i] | partial[i];
}

}  // namespace volfilter::objects
