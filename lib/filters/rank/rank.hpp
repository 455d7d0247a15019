#pragma once

#include "frameworks/window.hpp"

namespace volfilter {

/// The value that has `rank` others of the window before it, by the kernel that suits window and device.
Node rank_filter(Graph& graph, const Node& input, const frameworks::Window& window, std::uint32_t rank,
                 double fill);

}  // namespace volfilter
