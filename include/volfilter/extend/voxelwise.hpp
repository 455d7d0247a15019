#pragma once

#include "volfilter/extend/common.hpp"
#include "volfilter/extend/expression.hpp"

#pragma GCC visibility push(default)
namespace volfilter::frameworks {

/// The volumes that one launch can read: OpenCL promises a kernel only 1,024 bytes of arguments.
inline constexpr std::size_t max_voxelwise_inputs = 24;

/// The node whose voxels are `value`, rounded to nearest and saturated to `type`. It has the grid, time
/// points and channels of `like`, and every volume in `value` must have that extent and one
/// component.
///
///     const Expression v(input);
///     voxelwise(graph, v - opened, input, input->info.type);              // exact for every integer type
///     voxelwise(graph, v + amount * (v - blurred), input, input->info.type);
///     voxelwise(graph, Expression::max(squares - Expression(mean) * mean, 0), input, PixelType::float32);
///
/// Nodes and doubles convert to expressions; expression.hpp says how each operation rounds.
///
/// Where a volume in `value` came from this function too, it is computed in the same launch and never stored.
/// It is still rounded to its own type, so neither the bits nor the warnings change.
Node voxelwise(Graph& graph, const Expression& value, const Node& like, PixelType type,
               Content content = Content::intensity);

}  // namespace volfilter::frameworks
#pragma GCC visibility pop
