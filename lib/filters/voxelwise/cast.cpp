#include <fmt/core.h>

#include "frameworks/wide/terms.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/voxelwise.hpp"

namespace volfilter {
namespace {

using frameworks::Expression;

Expression of_labels(const Node& input, PixelType type) {
    return frameworks::wide::unchanged_in(
        type, input,
        fmt::format("cast: {} cannot hold every label, so some would change; choose a wider type, or put "
                    "'treat-as intensity' first if they are plain numbers",
                    to_string(type)),
        {.remedy = "content"});
}

Expression of_mask(const Node& input, PixelType type) {
    const Expression result = Expression(input).to(type);
    return Expression::where(input && !result, Expression(1).to(type), result);
}

Expression of_numbers(const Node& input, PixelType type) {
    namespace wide = frameworks::wide;
    const Expression voxel(input);
    Expression result = voxel.to(type);
    if (!is_integer(type)) return result;
    const double lowest = lowest_value(type);
    const long double highest = wide::highest(type);
    // Beyond these, the nearest integer is out of range. The lowest value is even, so a tie goes to it.
    const Expression saturates = voxel < lowest - 0.5 || voxel >= static_cast<double>(highest + 0.5L);
    result = result.warning_if(
        saturates,
        fmt::format("cast: values beyond the range of {}, {} to {}, were saturated", to_string(type),
                    static_cast<std::int64_t>(lowest), static_cast<std::uint64_t>(highest)));
    return is_integer(input->info.type) ? result : result.warning_if(voxel.is_nan(), "cast: NaN became 0");
}

}  // namespace

void Cast::declare(Declaration<Cast>& step) {
    step.name = "cast";
    step.family = "Voxel by voxel";
    step.summary = "Change the voxel type";
    step.definition =
        "Rounds once to nearest, ties to even, and saturates. NaN becomes 0 in an integer type. Warns if "
        "either changed a value. Labels keep their names, and are refused if one would change. A voxel of a "
        "mask that would become 0 becomes 1.";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "cast uint8";
    step.argument("type", &Cast::type, "The new type");
}

Node Cast::lower(Graph& graph, const Node& input) const {
    if (type == input->info.type) return input;
    const Content content = input->info.content;
    return frameworks::voxelwise(graph,
                                 (content == Content::labels ? of_labels
                                  : content == Content::mask ? of_mask
                                                             : of_numbers)(input, type),
                                 input, type, content);
}

}  // namespace volfilter
