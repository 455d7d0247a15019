#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "volfilter/extend/stage.hpp"

#pragma GCC visibility push(default)
namespace volfilter::frameworks {

/// One of the kernels that a filter can run. Its stage's `cost` is its entry in the table.
struct Candidate {
    std::shared_ptr<const MapStage> stage;
    /// Whether it can run on a target at all. Empty if it can on any.
    std::function<bool(const Target&)> suits{};
    /// Whether it can do one launch there. Empty if it can do any.
    std::function<bool(const Launch&)> takes{};
};

/// A stage that gives each launch to the cheapest candidate that can do it, and to the first of equals.
///
/// All must give the same bits. The first does any launch on any target, and speaks for all of them: for what
/// they read, their table and their flags. It stands in while another is compiled, so it should have one
/// program for all parameters.
std::shared_ptr<const MapStage> cheapest_of(std::vector<Candidate> candidates);

}  // namespace volfilter::frameworks
#pragma GCC visibility pop
