#include "filters/skeleton/balls.hpp"

#include <algorithm>

#include "core/tiling.hpp"
#include "filters/registration/solver_kernel.hpp"
#include "frameworks/words.hpp"

namespace volfilter::skeleton {
namespace {

/// Of a `Family` in ball_tree.cl.
constexpr std::size_t family_bytes = 192;

std::int64_t blocks_in(const Extent& cell, int level) {
    const std::int64_t side = 4 << level;
    return Tiling{{{}, cell}, {side, side, side}}.size();
}

}  // namespace

Balls::Balls(const Target& target, const Extent& cell, const Vec3<double>& spacing)
    : target_(target),
      build_level_(source_for(target), "build_level", target.device),
      cover_(source_for(target), "cover", target.device),
      families_(RawBuffer::allocate(target.device, bytes_for(cell))),
      spacing_(spacing) {}

KernelSource Balls::source_for(const Target& target) {
    return registration::solver_source(target, "skeleton/thickness.cl", {kernel_struct<Tree>("Tree")});
}

void Balls::prepare(const Target& target) {
    registration::compile_ahead(target, source_for(target));
}

Balls::Tree Balls::tree_over(const Extent& cell) {
    Tree tree{to_int3(cell), {}, 1, {}};
    for (; blocks_in(cell, tree.top) > 1; ++tree.top) {
        tree.first_family.at(tree.top + 1) =
            tree.first_family.at(tree.top) + static_cast<std::int32_t>(blocks_in(cell, tree.top));
    }
    return tree;
}

std::size_t Balls::bytes_for(const Extent& cell) {
    const Tree tree = tree_over(cell);
    return family_bytes * (tree.first_family.at(tree.top) + 1);
}

/// Some blocks take far longer than others, so a CPU's cores get many shares each.
Grid Balls::grid_for(std::int64_t items) const {
    const std::int64_t worker = frameworks::worker_size(target_);
    return ceil_div(items, target_.uses_cpu_schedule() ? 64 : worker) * worker;
}

void Balls::build(const RawBuffer& distances, const Region& source) {
    distances_ = distances;
    source_ = source;
    tree_ = tree_over(source.extent);
    for (int axis = 0; axis < 3; ++axis) tree_.spacing.at(axis) = static_cast<float>(spacing_[axis]);
    for (int level = 1; level <= tree_.top; ++level)
        build_level_(grid_for(blocks_in(source.extent, level)), distances, families_, tree_, level);
}

void Balls::cover(const RawBuffer& diameters, const Region& cell, Messages& messages) const {
    const bool on_cpu = target_.uses_cpu_schedule();
    const std::int64_t in_launch = std::int64_t{on_cpu ? 8192 : 1024} * target_.device.info().compute_units;
    const std::int64_t blocks = blocks_in(cell.extent, 0);
    for (std::int64_t begin = 0; begin < blocks; begin += in_launch) {
        const std::int64_t end = std::min(begin + in_launch, blocks);
        cover_(grid_for((end - begin) * (on_cpu ? 1 : 64)), distances_.value(), families_, tree_, diameters,
               to_int3(cell.extent), to_int3(cell.start - source_.start), cell == source_ ? 1 : 0, begin, end)
            .get();
        messages.check();
    }
}

}  // namespace volfilter::skeleton
