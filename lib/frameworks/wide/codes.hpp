#pragma once

#include "frameworks/wide/dictionary.hpp"
#include "volfilter/extend/graph.hpp"

namespace volfilter::frameworks::wide {

/// Native stand-ins for 64-bit volumes, on which whatever goes by order or equality alone is exact.
class Codes {
public:
    /// The volumes have one type and one extent, and the first has all the frames. If that type is native,
    /// they stand for themselves. Otherwise this adds a pass over them.
    Codes(Graph& graph, std::vector<Node> volumes, double fill = 0);

    const Node& operator[](std::size_t volume) const { return coded_[volume]; }
    double fill() const { return fill_; }
    /// Empty for native volumes.
    const Value<Dictionary>& dictionary() const { return dictionary_; }
    /// The values of codes that have been picked from these.
    Node decoded(Graph& graph, const Node& picked) const;

private:
    std::vector<Node> coded_;
    double fill_;
    Value<Dictionary> dictionary_;
    std::shared_ptr<const Dictionary> finder_;
};

}  // namespace volfilter::frameworks::wide
