#include <fmt/format.h>

#include <algorithm>

#include "filters/voxelwise/operand.hpp"
#include "filters/voxelwise/parser.hpp"
#include "frameworks/wide/terms.hpp"
#include "volfilter/filters/voxelwise.hpp"

namespace volfilter {

void Calc::declare(Declaration<Calc>& step) {
    step.name = "calc";
    step.family = "Voxel by voxel";
    step.summary = "Compute an expression of each voxel and other volumes";
    step.definition = fmt::format(
        "Gives float32. The voxel is v; @NAME, and the names that --with gives, are others on the same grid. "
        "It knows + - * / ^ < <= > >= == != && || ! and ?:, the numbers pi, inf and nan, and the functions "
        "abs, min, max, clamp, where, isnan, isinf, isfinite, pow, atan2, {}. Integers are added, "
        "subtracted, multiplied and compared exactly; other arithmetic rounds once to float32, as IEEE 754 "
        "says. Powers, roots, logarithms and trigonometry are within 16 ulp. At most {} characters, {} "
        "levels of nesting and {} volumes.",
        fmt::join(frameworks::Expression::function_names(), ", "), max_expression_length,
        max_expression_depth, frameworks::max_voxelwise_inputs);
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "calc \"(v - b) / max(b, 1)\" --with b=baseline.nii";
    step.argument("expression", &Calc::expression, "One word, so put it in quotes");
    step.option("with", &Calc::with, "Names a file, an @NAME or a number; may be repeated");
}

Node Calc::lower(Graph& graph, const Node& input) const {
    std::vector<std::string> names{"v"};
    std::map<std::string, frameworks::Expression> values{{"v", input}};
    const auto value_of = [&](const std::string& name) {
        if (!values.contains(name))
            values.emplace(
                name,
                expression_of(name[0] == '@' ? Operand::named(name.substr(1)) : with.at(name), graph, input));
        return values.at(name);
    };
    for (const auto& [name, operand] : with) {
        if (name == "v") throw ArgumentError("v is the voxel itself; give --with another name");
        if (name.empty() || (name[0] >= '0' && name[0] <= '9') ||
            !std::ranges::all_of(name, is_name_character)) {
            throw ArgumentError(fmt::format(
                "'{}' is not a name; use letters, _ and, after the first of those, digits", name));
        }
        // Even if it is not read, a file that was named as an input is not to be replaced.
        if (!operand.number()) operand.exact_volume(graph);
        names.push_back(name);
    }
    const auto formula = [&](const frameworks::wide::Take& take) {
        return parse_expression(expression,
                                {names, [&](const std::string& name) { return take(value_of(name)); }});
    };
    return frameworks::voxelwise(graph, frameworks::wide::arithmetic(formula), input, PixelType::float32);
}

void ValueText<Calc::Operands>::read(Calc::Operands& value, std::string_view text, const Catalogue& from) {
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos || equals + 1 == text.size())
        throw ArgumentError(
            fmt::format("'{}' is not of the form NAME=FILE, NAME=@NAME or NAME=NUMBER", text));
    const auto [entry, is_new] = value.try_emplace(std::string(text.substr(0, equals)));
    if (!is_new) throw ArgumentError(fmt::format("--with names '{}' twice", entry->first));
    ValueText<Operand>::read(entry->second, text.substr(equals + 1), from);
}

std::vector<std::string> ValueText<Calc::Operands>::write(const Calc::Operands& value) {
    std::vector<std::string> words;
    words.reserve(value.size());
    for (const auto& [name, operand] : value)
        words.push_back(name + "=" + ValueText<Operand>::write(operand).at(0));
    return words;
}

}  // namespace volfilter
