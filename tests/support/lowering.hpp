#pragma once

#include "support/volumes.hpp"

namespace test {

/// A step whose `lower` is any function.
struct Lowering {
    std::function<vf::Node(vf::Graph&, const vf::Node&)> function;

    static void declare(vf::Declaration<Lowering>& step) { step.name = "own"; }
    vf::Node lower(vf::Graph& graph, const vf::Node& input) const { return function(graph, input); }
};

}  // namespace test
