#include "meaning/display_range.hpp"

#include <algorithm>

#include "graph/work.hpp"

namespace volfilter::meaning {

void note_display_range(Graph& graph, const Node& node, double one_end, double other_end) {
    graph.work().display_ranges[node->number] = std::minmax(one_end, other_end);
}

std::optional<std::pair<double, double>> display_range(const Graph& graph, const Node& node) {
    const auto found = graph.work().display_ranges.find(node->number);
    return found == graph.work().display_ranges.end() ? std::nullopt : std::optional(found->second);
}

void pass_on_display_range(Graph& graph, const Node& input, const Node& result) {
    if (const auto range = display_range(graph, input))
        note_display_range(graph, result, range->first, range->second);
}

}  // namespace volfilter::meaning
