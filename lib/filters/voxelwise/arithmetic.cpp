#include <fmt/core.h>

#include <cmath>

#include "filters/voxelwise/operand.hpp"
#include "frameworks/wide/terms.hpp"
#include "volfilter/filters/voxelwise.hpp"

namespace volfilter {
namespace {

using frameworks::Expression;

template <class Filter>
void declare_arithmetic(Declaration<Filter>& step, std::string_view definition, std::string operand) {
    step.family = "Voxel by voxel";
    step.definition = fmt::format(
        "{} A volume must lie on the same grid. If it has one time point or channel, that serves for all.",
        definition);
    step.argument("operand", &Filter::operand, std::move(operand));
}

template <class Operation>
Node lower_arithmetic(Graph& graph, const Node& input, Operation operation, const Operand& operand,
                      Content content = Content::intensity) {
    const Expression other = expression_of(operand, graph, input, true);
    const auto formula = [&](const frameworks::wide::Take& take) {
        return operation(take(input), take(other));
    };
    return frameworks::voxelwise(graph, frameworks::wide::arithmetic(formula), input, PixelType::float32,
                                 content);
}

Node lower_extreme(Graph& graph, const Node& input, decltype(Expression::min)& extreme,
                   const Operand& operand, const std::string& step) {
    namespace wide = frameworks::wide;
    const PixelType own = input->info.type;
    Expression other = expression_of(operand, graph, input, is_native(own));
    if (is_native(own) && !wide::is_wide(other))
        return frameworks::voxelwise(graph, extreme(input, other), input, PixelType::float32);

    if (const std::optional<double>& number = operand.number()) {
        const bool is_held =
            *number == std::rint(*number) && *number >= lowest_value(own) && *number <= wide::highest(own);
        other = other.to(is_held ? own : PixelType::float64);
    }
    const PixelType type = wide::common_type(input, other);
    const auto held = [&](const Expression& value) {
        return wide::unchanged_in(type, value,
                                  step + ": no one type holds the values of both; 'cast' them to one first");
    };
    return frameworks::voxelwise(graph, extreme(held(input), held(other)), input, type);
}

/// Sums and multiples of vectors are vectors.
Content content_of_sums(const Node& input) {
    return input->info.content == Content::vectors ? Content::vectors : Content::intensity;
}

}  // namespace

Expression expression_of(const Operand& operand, Graph& graph, const Node& like, bool is_argument) {
    if (!operand.number()) return operand.exactly_on_grid_of(graph, like);
    const auto checked = [](const Operand& given) {
        const double number = given.number().value();  // or the steps are lowered again
        const auto nearest = static_cast<float>(number);
        if (std::isinf(nearest) != std::isinf(number) || (nearest == 0) != (number == 0))
            throw ArgumentError(fmt::format("{} is beyond the range of float32", number));
        return Numbers{number};
    };
    return graph.derive(checked, is_argument ? graph.argument(operand) : Value(operand));
}

void Add::declare(Declaration<Add>& step) {
    step.name = "add";
    step.summary = "Add a number or another volume";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "add 1024";
    declare_arithmetic(
        step,
        "Gives float32: the exact sum, rounded once. A number is taken as the nearest float32, "
        "except by 32-bit integers.",
        "What to add");
}

Node Add::lower(Graph& graph, const Node& input) const {
    return lower_arithmetic(graph, input, std::plus(), operand, content_of_sums(input));
}

void Subtract::declare(Declaration<Subtract>& step) {
    step.name = "subtract";
    step.summary = "Subtract a number or another volume";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "gaussian 2mm subtract @input";
    declare_arithmetic(step,
                       "Gives float32: the exact difference, rounded once. A number is taken as the nearest "
                       "float32, except by 32-bit integers. @input is the volume that the steps began with.",
                       "What to subtract");
}

Node Subtract::lower(Graph& graph, const Node& input) const {
    return lower_arithmetic(graph, input, std::minus(), operand, content_of_sums(input));
}

void Multiply::declare(Declaration<Multiply>& step) {
    step.name = "multiply";
    step.summary = "Multiply by a number or another volume";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "multiply 0.5";
    declare_arithmetic(
        step, "Gives float32: the exact product, rounded once. A number is taken as the nearest float32.",
        "What to multiply by");
}

Node Multiply::lower(Graph& graph, const Node& input) const {
    return lower_arithmetic(graph, input, std::multiplies(), operand, content_of_sums(input));
}

void Divide::declare(Declaration<Divide>& step) {
    step.name = "divide";
    step.summary = "Divide by a number or another volume";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "divide 255";
    declare_arithmetic(
        step,
        "Gives float32: the exact quotient, rounded once on every device. Division by zero gives "
        "an infinity, and 0 / 0 NaN, as IEEE 754 says. A number is taken as the nearest float32.",
        "What to divide by");
}

Node Divide::lower(Graph& graph, const Node& input) const {
    return lower_arithmetic(graph, input, std::divides(), operand, content_of_sums(input));
}

void Min::declare(Declaration<Min>& step) {
    step.name = "min";
    step.summary = "The lesser of each voxel and a number or another volume";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "min 1000";
    declare_arithmetic(step,
                       "Gives float32, or with 64-bit values a type that holds both; and NaN where either is "
                       "NaN, as numpy.minimum does.",
                       "What no voxel may be above");
}

Node Min::lower(Graph& graph, const Node& input) const {
    return lower_extreme(graph, input, Expression::min, operand, "min");
}

void Max::declare(Declaration<Max>& step) {
    step.name = "max";
    step.summary = "The greater of each voxel and a number or another volume";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "max 0";
    declare_arithmetic(step,
                       "Gives float32, or with 64-bit values a type that holds both; and NaN where either is "
                       "NaN, as numpy.maximum does.",
                       "What no voxel may be below");
}

Node Max::lower(Graph& graph, const Node& input) const {
    return lower_extreme(graph, input, Expression::max, operand, "max");
}

}  // namespace volfilter
