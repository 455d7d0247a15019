#pragma once

#include "frameworks/voxelwise.hpp"
#include "volfilter/operand.hpp"

namespace volfilter {

/// Throws if the operand is a volume on another grid than `like`, or a number that float32 cannot hold.
frameworks::Expression expression_of(const Operand& operand, Graph& graph, const Node& like);

}  // namespace volfilter
