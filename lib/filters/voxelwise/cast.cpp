#include <fmt/core.h>

#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/voxelwise.hpp"

namespace volfilter {

void Cast::declare(Declaration<Cast>& step) {
    step.name = "cast";
    step.family = "Voxel by voxel";
    step.summary = "Change the voxel type";
    step.definition =
        "Rounds to nearest, ties to even, and saturates. NaN becomes 0 in an integer type. Warns if either "
        "changed a value.";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.example = "cast uint8";
    step.argument("type", &Cast::type, "The new type");
}

Node Cast::lower(Graph& graph, const Node& input) const {
    if (type == input->info.type) return input;
    const frameworks::Expression voxel(input);
    frameworks::Expression result = voxel.to(type);
    if (is_integer(type)) {
        const double lowest = lowest_value(type);
        const double highest = highest_value(type);
        // Beyond these, the nearest integer is out of range. The lowest value is even, so a tie goes to it.
        result =
            result.warning_if(voxel < lowest - 0.5 || voxel >= highest + 0.5,
                              fmt::format("cast: values beyond the range of {}, {} to {}, were saturated",
                                          to_string(type), lowest, highest));
        if (!is_integer(input->info.type)) result = result.warning_if(voxel.is_nan(), "cast: NaN became 0");
    }
    return frameworks::voxelwise(graph, result, input, type, input->info.content);
}

}  // namespace volfilter
