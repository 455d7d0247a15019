#include "frameworks/formula.hpp"

#include <fmt/format.h>

#include <bit>
#include <memory_resource>
#include <unordered_map>

#include "frameworks/frame_number.hpp"
#include "frameworks/wide/bits.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter::frameworks {

/// Puts each term after its operands, once.
class Formula::Builder {
public:
    Builder(Formula& formula, const Fused& fused) : formula_(formula), fused_(fused), known_(128, &arena_) {}

    Variable add(const Expression& term, std::int64_t channels) {
        if (term->node) return add(term->node);
        if (const auto known = known_.find(term.operator->()); known != known_.end()) return known->second;
        Line line{term.operator->(), {}};
        if (term->value) {
            formula_.numbers_.push_back({line.term, channels});
            formula_.values.insert(formula_.values.end(), term->values.begin(), term->values.end());
        } else {
            for (std::size_t i = 0; i < term->operands.size(); ++i)
                line.operands.at(i) = add(term->operands[i], channels);
            formula_.cost += term->cost;
            if (!term->warning.empty()) formula_.warnings.push_back(line.term);
        }
        formula_.lines_.push_back(line);
        return known_[line.term] = static_cast<Variable>(formula_.lines_.size() - 1);
    }

private:
    Variable add(const Node& node) {
        if (const auto known = known_.find(node.get()); known != known_.end()) return known->second;
        const Expression* own = fused_ ? fused_(node) : nullptr;
        if (own == nullptr) {
            formula_.inputs.push_back(node);
            return known_[node.get()] = ~static_cast<Variable>(formula_.inputs.size() - 1);
        }
        const Variable variable = add(*own, node->info.channels);
        formula_.parts_.push_back(*own);
        formula_.fused.insert(node);
        const std::string step = node->step.substr(node->step.rfind('+') + 1);
        if (formula_.steps.empty() || formula_.steps.back() != step) formula_.steps.push_back(step);
        return known_[node.get()] = variable;
    }

    Formula& formula_;
    const Fused& fused_;
    std::pmr::monotonic_buffer_resource arena_{8 << 10};
    std::pmr::unordered_map<const void*, Variable> known_;
};

Formula::Formula(Expression root, const Node& like, const Fused& fused) : root(std::move(root)) {
    result_ = Builder(*this, fused).add(this->root, like->info.channels);
    if (inputs.empty()) inputs.push_back(like);  // a stage needs one
}

bool Formula::fits_one_launch() const {
    constexpr std::size_t max_lines =
        400;  // longer formulas are slow to build, and no longer bound by memory
    constexpr std::size_t max_warnings = 32;  // the bits of a stage's flags
    return inputs.size() <= max_voxelwise_inputs && warnings.size() <= max_warnings &&
           lines_.size() + warnings.size() <= max_lines;
}

std::string Formula::source() const {
    fmt::memory_buffer text;
    const auto out = fmt::appender(text);
    const auto name_of = [](Variable variable) {
        return variable < 0 ? "in" + std::to_string(~variable) : "t" + std::to_string(variable);
    };
    std::string parameters;
    fmt::format_to(out, "#include <frameworks/arithmetic.cl>\n#define FOR_EACH_INPUT(DO)");
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const std::string_view type = Expression(inputs[i])->type();
        fmt::format_to(out, " DO({}, in{})", type, i);
        parameters += fmt::format("{} in{}, ", type, i);
    }
    fmt::format_to(out, "\n#define NUMBERS {}\nINLINE Output apply({}const long* numbers, uint* raised) {{\n",
                   numbers_.size(), parameters);
    int number = 0;
    int warning = 0;
    for (std::size_t i = 0; i < lines_.size(); ++i) {
        const auto& [term, operands] = lines_[i];
        if (!term->warning.empty())
            fmt::format_to(out, "*raised |= (uint){} << {};\n", name_of(operands[1]), warning++);
        fmt::format_to(out, "const {} t{} = ", term->type(), i);
        if (term->value) {
            const bool whole = term->type() != "float";
            fmt::format_to(out, fmt::runtime(whole ? "numbers[{}]" : "as_float((int)numbers[{}])"), number++);
        } else {
            fmt::format_to(out, fmt::runtime(term->code), name_of(operands[0]), name_of(operands[1]),
                           name_of(operands[2]));
        }
        text.append(std::string_view(";\n"));
    }
    fmt::format_to(out, "return {};\n}}\n#include <frameworks/voxelwise.cl>\n", name_of(result_));
    return fmt::to_string(text);
}

bool Formula::varies_in_time() const {
    return std::ranges::any_of(
        numbers_, [](const Number& number) { return number.term->value.target<FrameNumber>() != nullptr; });
}

void Formula::append_numbers(std::int64_t time, std::int64_t channel,
                             std::vector<std::int64_t>& table) const {
    for (const auto& [number, channels] : numbers_) {
        if (number->kind == Expression::Term::Kind::wide) {
            table.push_back(static_cast<std::int64_t>(
                wide::bits_of(number->exact(channel % channels), number->wide_type)));
            continue;
        }
        const auto* const own = number->value.target<FrameNumber>();
        const double value =
            own != nullptr ? own->of_frame(time, channel % channels) : number->value(channel % channels);
        table.push_back(number->kind == Expression::Term::Kind::integer
                            ? static_cast<std::int64_t>(value)
                            : std::bit_cast<std::int32_t>(static_cast<float>(value)));
    }
}

}  // namespace volfilter::frameworks
