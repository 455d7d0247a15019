#include "graph/work.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "graph/packed_colours.hpp"
#include "graph/real_values.hpp"
#include "platform/system.hpp"

namespace volfilter {
namespace {

/// Follows what actions read, from later actions to earlier ones.
class Wants {
public:
    explicit Wants(const Work& work) : work_(work), seen_(work.nodes.size()) {}

    void add(const AnyValue& value) {
        if (value) values_.insert(value.cell());
    }

    void add(const Action& action) {
        for (const AnyValue& value : action.values) add(value);
        if (action.reduction) add(*action.reduction);
        for (std::vector<Node> open = action.volumes; !open.empty();) {
            const Node node = std::move(open.back());
            open.pop_back();
            if (seen_[node->number]) continue;
            seen_[node->number] = true;
            add(node->after);
            if (node->stage) add(*node->stage);
            open.insert(open.end(), node->inputs.begin(), node->inputs.end());
        }
    }

    /// Of the actions before `end`.
    Agenda agenda(std::size_t end, bool with_products) {
        Agenda found;
        for (std::size_t i = end; i-- > 0;) {
            const Action& action = work_.actions[i];
            const bool is_wanted =
                (with_products && action.is_product) || values_.contains(action.gives.cell());
            if (!is_wanted || action.gives.is_known()) continue;
            add(action);
            found.push_back(i);
        }
        std::ranges::reverse(found);
        return found;
    }

private:
    void add(const Stage& stage) {
        for (const AnyValue& value : stage.values()) add(value);
    }

    const Work& work_;
    std::vector<bool> seen_;
    std::set<const AnyValue::Cell*> values_;
};

/// Every field is named, so that a new one cannot be forgotten here.
auto fields_of(const VolumeInfo& info) {
    const auto& [extent, type, geometry, times, channels, time_step, scaling, content, metadata, readers,
                 meaning] = info;
    const auto& [unit, label_names, channel_names, gradients, frame_of_reference, label_colours,
                 channel_colours, content_is_stated, frame_times] = meaning;
    return std::tie(extent, type, geometry.affine, geometry.spacing_known, times, channels, time_step,
                    scaling.slope, scaling.intercept, content, metadata, readers.everyone, readers.group,
                    readers.access_list, unit, label_names, channel_names, gradients, frame_of_reference,
                    label_colours, channel_colours, content_is_stated, frame_times);
}

}  // namespace

bool Arguments::renew(const std::vector<Field>& changed) const {
    for (const Field& field : changed) {
        const auto [first, end] = fields.equal_range(field);
        if (first == end) return false;
        for (auto one = first; one != end; ++one) *one->second.first.cell() = one->second.second();
    }
    if (changed.empty()) return true;
    try {
        for (const auto& [value, compute] : derived) *value.cell() = compute();
    } catch (const std::exception&) {
        return false;  // lowering will say it properly, if it is a fault
    }
    return std::ranges::all_of(conditions, [](const auto& holds) { return holds(); });
}

Finder* Action::finder() const {
    return reduction ? static_cast<Finder*>(reduction.get()) : compute ? host.get() : nullptr;
}

Work::Work(Messages& messages, const std::string& scratch, Evaluator evaluator)
    : messages(messages), scratch(system::scratch_folder(scratch)), evaluator(std::move(evaluator)) {}

/// From the last node to the first, so that a long chain is not released by recursion.
Work::~Work() {
    actions.clear();
    names.clear();
    unmarked.clear();
    while (!nodes.empty()) nodes.pop_back();
}

Node Work::lower(const std::vector<Step>& steps, const std::shared_ptr<Source>& source) {
    Graph graph(*this);
    Node node = exact_input(source);
    graph.set_name("input", node);
    for (const Step& one : steps) node = one.lower(graph, node);
    // What a filter has made of an argument by itself cannot be renewed.
    if (std::ranges::any_of(arguments.values, [](const auto& one) { return one.second.was_read(); }))
        arguments.conditions.emplace_back([] { return false; });
    return node;
}

void Work::lower_into(const std::vector<Step>& steps, const std::shared_ptr<Source>& source,
                      const std::shared_ptr<Sink>& sink, const std::optional<Region>& region) {
    if (!source) throw ArgumentError("the source is a null pointer");
    may_examine_inputs = !region;
    const Node result = steps.empty() && sink
                            ? input_as_it_is(sink->holds_scaling() ? source : real_values(source))
                            : lower(steps, source);
    if (sink) Graph(*this).write(result, sink, region);
}

Node Work::add(NodeData node) {
    node.step = step;
    node.number = nodes.size();
    return nodes.emplace_back(std::make_shared<NodeData>(std::move(node)));
}

Node Work::exact_input(const std::shared_ptr<Source>& source) {
    if (!source) throw ArgumentError("the source is a null pointer");
    Node& node = sources[source];
    if (node) return node;
    const auto* colours = dynamic_cast<const PackedColours*>(source.get());
    if (colours == nullptr) return node = input_as_it_is(real_values(source));
    Graph graph(*this);
    return node = unpacked_colours(graph, input_as_it_is(colours->texel_source()), source->info());
}

Node Work::exactly_named(const std::string& name) const {
    if (const auto found = names.find(name); found != names.end()) return found->second;
    if (transform_names.contains(name))
        throw ArgumentError(fmt::format("@{} is a transform, which the step 'transform' applies", name));
    std::vector<std::string> known;
    for (const auto& entry : names) known.push_back("@" + entry.first);
    const std::string nearest = text::suggestion("@" + name, known);
    throw ArgumentError(
        fmt::format("no volume is named @{}{}", name,
                    nearest.empty() ? fmt::format("; put 'as {0}' earlier or, for a file, write ./@{0}", name)
                                    : nearest));
}

Node Work::input_as_it_is(const std::shared_ptr<Source>& source) {
    source->info().validate();
    return add({.info = source->info(), .source = source});
}

void Work::replace(std::size_t node, std::shared_ptr<Source> source) {
    NodeData& data = *nodes[node];
    if (data.source) std::ranges::copy(data.source->files(), std::back_inserter(input_files));
    data = {.info = data.info,
            .components = data.components,
            .source = std::move(source),
            .step = data.step,
            .number = node};
}

bool Work::is_one_chain() const {
    return actions.size() == 1 && actions[0].kind == Action::Kind::write && attached.empty() &&
           input_files.empty() && narrowed_sources.empty() && sources.size() == 1 &&
           sources.begin()->first == nodes[0]->source;
}

void Work::drop_ends() {
    unmarked.clear();
    sources.clear();
    nodes[0]->source = nullptr;
    actions[0].sink = nullptr;
}

bool Work::take_ends(const std::shared_ptr<Source>& source, const std::shared_ptr<Sink>& sink) {
    if (!source || !sink || fields_of(source->info()) != fields_of(nodes[0]->info)) return false;
    Action& write = actions[0];
    const auto* colours = dynamic_cast<const PackedColours*>(sink.get());
    std::shared_ptr<Sink> taker = colours != nullptr ? colours->texel_sink() : sink;
    if (write.writes_texels != (colours != nullptr) ||
        dynamic_cast<const PackedColours*>(source.get()) != nullptr)
        return false;
    sources[nodes[0]->source = source] = nodes[0];
    write.sink_holds_whole = taker->holds_whole(write.volumes.front()->info.extent);
    write.sink = std::move(taker);
    return true;
}

Agenda Work::agenda(const AnyValue& goal) const {
    Wants wants(*this);
    wants.add(goal);
    return wants.agenda(actions.size(), !goal);
}

Agenda Work::agenda_before(const Action& action) const {
    Wants wants(*this);
    wants.add(action);
    return wants.agenda(actions.size(), false);
}

std::vector<TakesRoom*> Work::takers_of_room(const AnyValue& goal) const {
    const Agenda needed = goal ? agenda(goal) : Agenda{};
    std::vector<TakesRoom*> takers;
    for (std::size_t i = 0; i < actions.size(); ++i) {
        if (goal ? !std::ranges::binary_search(needed, i) : actions[i].gives.is_known()) continue;
        if (auto* taker = dynamic_cast<TakesRoom*>(actions[i].finder())) takers.push_back(taker);
    }
    return takers;
}

}  // namespace volfilter
