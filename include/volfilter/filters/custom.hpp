#pragma once

#include <map>
#include <optional>
#include <string>

#include "volfilter/kernel.hpp"
#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Your own OpenCL function of a voxel's neighbourhood, as a step. See docs/own-filters.md.
struct KernelFilter {
    using Values = std::map<std::string, double>;

    KernelSource source{};
    /// For the parameters that the source declares.
    Values values{};
    Border border = Border::nearest;
    double fill = 0;
    /// Overrides the reach that the source declares.
    std::optional<Length> reach{};

    static void declare(Declaration<KernelFilter>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_VALUE_TEXT(KernelSource, "file");
VOLFILTER_VALUE_TEXT(KernelFilter::Values, "name=number");

}  // namespace volfilter
#pragma GCC visibility pop
