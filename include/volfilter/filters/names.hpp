#pragma once

#include <string>

#include "volfilter/operand.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Names the volume so far, for `Operand::named` in later steps, and passes it on.
struct As {
    std::string name{};

    static void declare(Declaration<As>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Goes on from another volume: `Use{Operand::named("input")}`.
struct Use {
    Operand volume{};

    static void declare(Declaration<Use>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Says what the values of the volume so far are, and changes none of them: `TreatAs{Content::labels}`.
struct TreatAs {
    Content content = Content::intensity;

    static void declare(Declaration<TreatAs>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
#pragma GCC visibility pop
