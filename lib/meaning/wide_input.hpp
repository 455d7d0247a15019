#pragma once

#include <optional>

#include "frameworks/wide/codes.hpp"

namespace volfilter::meaning {

/// The one place where 64-bit values pass through a step, as its `WideInput` says.
class TakenInput {
public:
    TakenInput(Graph& graph, const StepInfo& step, std::shared_ptr<const void> filter, const Node& input);

    /// What the step is to read, and its parameters for that.
    const Node& node() const { return node_; }
    const void* filter() const { return filter_.get(); }
    /// What the step has made of those, as values.
    Node values_of(Graph& graph, const Node& result) const;

private:
    Node node_;
    std::shared_ptr<const void> filter_;
    std::optional<frameworks::wide::Codes> picked_from_;
};

}  // namespace volfilter::meaning
