#include <algorithm>

#include "core/text.hpp"
#include "frameworks/wide/terms.hpp"
#include "graph/work.hpp"
#include "meaning/effects.hpp"
#include "meaning/labels.hpp"
#include "meaning/wide_input.hpp"

namespace volfilter {
namespace {

/// The one parameter that has that value, alone or in a list; else nothing.
std::string parameter_with(const std::string& value, const StepInfo& step, const void* filter) {
    std::vector<std::string> names;
    for (const Parameter& parameter : step.parameters) {
        try {
            for (const std::string& word : parameter.get(filter)) {
                if (std::ranges::count(text::split(word, ','), value) > 0) names.push_back(parameter.name);
            }
        } catch (const ArgumentError&) {  // NOLINT(bugprone-empty-catch): a volume in memory has no word
        }
    }
    return !value.empty() && names.size() == 1 ? names.front() : "";
}

}  // namespace

Node Step::lower(Graph& graph, const Node& input) const {
    using enum Effect::Values;
    Work& work = graph.work();
    work.step = info_->name;
    work.motion.reset();
    work.narrow = frameworks::wide::narrowed;
    work.picks_values = false;
    if (!info_->method_sizes.empty()) work.steps_with_methods.emplace_back(*this, input);
    Effect effect = info_->effect;
    try {
        const bool mixes = effect.values == averaged || effect.values == derived;
        const meaning::TakenInput taken(graph, *info_, filter_,
                                        mixes ? meaning::fit_to_average(graph, input) : input);
        const std::size_t known_nodes = work.nodes.size();
        Node result = info_->lower(taken.filter(), graph, taken.node());
        if (!result || result->components != 1)
            throw ArgumentError("a step gives a volume, whose voxels have one component");
        result = taken.values_of(graph, result);
        if (work.picks_values) effect.values = picked;
        // A volume that it only passes on, or reads, keeps its own meaning.
        const bool is_new = result->number >= known_nodes && (!result->source || result->after);
        if (effect.values == untouched || (!is_new && !work.motion))
            return result == taken.node() ? input : result;
        if (!is_new) result = graph.described_as(result, result->info);
        return meaning::apply_effect(graph, effect, input, result);
    } catch (const ArgumentError& error) {
        Error::Facts facts = error.facts();
        facts.step = info_->name;
        if (facts.parameter.empty()) facts.parameter = parameter_with(facts.value, *info_, filter_.get());
        throw ArgumentError(error.what(), std::move(facts));
    }
}

}  // namespace volfilter
