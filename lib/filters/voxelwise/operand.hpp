#pragma once

#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/operand.hpp"

namespace volfilter {

/// Throws if the operand is a volume on another grid than `like`, or a number that float32 cannot hold.
/// `is_argument` if the step reads its operand in no other way.
frameworks::Expression expression_of(const Operand& operand, Graph& graph, const Node& like,
                                     bool is_argument = false);

}  // namespace volfilter
