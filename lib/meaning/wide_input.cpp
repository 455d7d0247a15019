#include "meaning/wide_input.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "frameworks/wide/terms.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter::meaning {

TakenInput::TakenInput(Graph& graph, const StepInfo& step, std::shared_ptr<const void> filter,
                       const Node& input)
    : node_(input), filter_(std::move(filter)) {
    using namespace frameworks;
    const VolumeInfo& info = input->info;
    if (is_native(info.type) || step.wide == WideInput::exact) return;
    if (step.wide == WideInput::narrowed) {
        // These steps work in floats, so their integers need not fit 32 bits.
        const bool in_floats = step.effect.values == Effect::Values::derived;
        node_ = in_floats ? voxelwise(graph, input, input, PixelType::float32, info.content)
                          : wide::narrowed(graph, input);
    } else if (step.wide == WideInput::zero_or_not) {
        node_ = voxelwise(graph, !!Expression(input), input, PixelType::uint8, Content::mask);
    } else if (step.wide == WideInput::compared) {
        node_ = wide::Codes(graph, {input})[0];
    } else {
        const auto parameter = std::ranges::find(step.parameters, "fill", &Parameter::name);
        const auto words =
            parameter == step.parameters.end() ? std::vector<std::string>{} : parameter->get(filter_.get());
        const double fill = words.empty() ? 0 : text::to_number(words.front()).value();
        node_ = picked_from_.emplace(graph, std::vector{input}, fill)[0];
        if (fill == 0) return;
        const std::shared_ptr<void> recoded = step.copy(filter_.get());
        step.set(recoded.get(), *parameter, ValueText<double>::write(picked_from_->fill()).front(), {});
        filter_ = recoded;
    }
}

Node TakenInput::values_of(Graph& graph, const Node& result) const {
    const bool are_codes = picked_from_ && result != node_ && result->info.type == node_->info.type;
    return are_codes ? picked_from_->decoded(graph, result) : result;
}

}  // namespace volfilter::meaning
