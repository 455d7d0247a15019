#include "volfilter/extend/graph.hpp"

#include <fmt/core.h>

#include "graph/packed_colours.hpp"
#include "graph/real_values.hpp"
#include "graph/work.hpp"

namespace volfilter {
namespace {

/// The way of one input into a host stage.
class HostInput final : public Sink {
public:
    HostInput(std::shared_ptr<HostStage> stage, std::size_t input)
        : stage_(std::move(stage)), input_(input) {}

    void begin(const VolumeInfo& /*info*/) override {}
    Layout layout() const override { return {.access = stage_->access(input_)}; }
    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        stage_->take(input_, frame, region, voxels);
    }

private:
    std::shared_ptr<HostStage> stage_;
    std::size_t input_;
};

class HostOutput final : public Source {
public:
    HostOutput(std::shared_ptr<HostStage> stage, VolumeInfo info)
        : stage_(std::move(stage)), info_(std::move(info)) {}

    const VolumeInfo& info() const override { return info_; }
    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        stage_->give(frame, region, into);
    }

private:
    std::shared_ptr<HostStage> stage_;
    VolumeInfo info_;
};

void require_components(const Node& node, int components) {
    if (node->components == components) return;
    throw ArgumentError(fmt::format("voxels of {} component(s) cannot go where those of {} are taken",
                                    node->components, components));
}

template <class Kind>
void require_type(const Kind* stage, PixelType type) {
    if (!is_native(type) && dynamic_cast<const TakesWideVoxels*>(stage) == nullptr)
        throw ArgumentError(
            fmt::format("a stage works on volumes of a native type, and not on {}", to_string(type)));
}

template <class Kind>
void require_stage(const Kind* stage, const std::vector<Node>& inputs) {
    if (stage == nullptr || inputs.empty() || std::ranges::count(inputs, Node()) > 0)
        throw ArgumentError("a stage takes at least one volume, and neither may be a null pointer");
    for (const Node& input : inputs) require_type(stage, input->info.type);
}

Node narrowed_in(Graph& graph, const Node& node) {
    return is_native(node->info.type) ? node : graph.work().narrow(graph, node);
}

void require_inputs(const Stage* stage, const std::vector<Node>& inputs) {
    require_stage(stage, inputs);
    for (std::size_t i = 0; i < inputs.size(); ++i) require_components(inputs[i], stage->components(i));
}

/// Its input is never a view itself.
NodeData view_of(const Node& node, VolumeInfo info, std::optional<std::int64_t> channel) {
    return {.info = std::move(info),
            .components = node->components,
            .is_view = true,
            .channel = channel,
            .inputs = {node->is_view ? node->inputs.front() : node}};
}

}  // namespace

Node Graph::input(const std::shared_ptr<Source>& source) {
    if (!source) throw ArgumentError("the source is a null pointer");
    // A step may want the exact values too, and a sequential source can be read only once.
    if (is_native(real_type(source->info())) || work_.sources.contains(source) ||
        source->layout().access == Access::sequential) {
        return narrowed_in(*this, work_.exact_input(source));
    }
    Node& node = work_.narrowed_sources[source];
    if (!node) node = work_.input_as_it_is(native_values(source));
    return node;
}

Node Graph::map(std::shared_ptr<const MapStage> stage, std::vector<Node> inputs, VolumeInfo output) {
    output.validate();
    require_type(stage.get(), output.type);
    if (work_.nodes.size() - work_.sources.size() >= max_stages)
        throw ArgumentError(
            fmt::format("a pipeline has at most {} stages, with all its iterations", max_stages));
    require_inputs(stage.get(), inputs);
    for (const Node& input : inputs) {
        const VolumeInfo& info = input->info;
        if ((info.times != 1 && info.times != output.times) ||
            (info.channels != 1 && info.channels != output.channels)) {
            throw VolumeError(
                fmt::format("{}: the second volume has {} time point(s) and {} channel(s), and the first {} "
                            "and {}; it needs as many, or one",
                            work_.step, info.times, info.channels, output.times, output.channels));
        }
    }
    const int components = stage->output_components();
    return work_.add({.info = std::move(output),
                      .components = components,
                      .stage = std::move(stage),
                      .inputs = std::move(inputs)});
}

Node Graph::channel(const Node& node, std::int64_t channel) {
    const VolumeInfo& info = node->info;
    if (channel < 0 || channel >= info.channels)
        throw ArgumentError(fmt::format("there is no channel {} among {}", channel, info.channels));
    return info.channels == 1 ? node : work_.add(view_of(node, info.of_channel(channel), channel));
}

Node Graph::described_as(const Node& node, VolumeInfo info) {
    info.validate();
    const VolumeInfo& own = node->info;
    if (info.extent != own.extent || info.type != own.type || info.times != own.times ||
        info.channels != own.channels) {
        throw ArgumentError("a volume's new description must keep the type and the sizes of its voxels");
    }
    return work_.add(view_of(node, std::move(info), node->channel));
}

Node Graph::on_host(const std::shared_ptr<HostStage>& stage, const std::vector<Node>& inputs,
                    VolumeInfo output) {
    output.validate();
    require_type(stage.get(), output.type);
    const auto source = std::make_shared<HostOutput>(stage, output);
    return work_.add({.info = std::move(output), .source = source, .after = on_host(stage, inputs)});
}

void Graph::add_reduction(const std::shared_ptr<Reduction>& reduction, std::vector<Node> inputs,
                          const AnyValue& value, AnyValue::Cell contents) {
    require_inputs(reduction.get(), inputs);
    if (!work_.open_loops.empty()) reduction->restart();  // one that cannot is refused at once
    const Region whole = inputs.at(0)->info.whole();
    work_.actions.push_back({.kind = Action::Kind::reduce,
                             .step = work_.step,
                             .volumes = std::move(inputs),
                             .gives = value,
                             .is_product = reduction->reports() && work_.open_loops.empty(),
                             .region = whole,
                             .reduction = reduction,
                             .compute = [reduction, contents = std::move(contents), &said = work_.messages] {
                                 reduction->finish(said);
                                 return contents;
                             }});
}

void Graph::add_host_stage(const std::shared_ptr<HostStage>& stage, const std::vector<Node>& inputs,
                           const AnyValue& value, const AnyValue::Cell& contents) {
    require_stage(stage.get(), inputs);
    if (!work_.open_loops.empty()) stage->restart();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        require_components(inputs[i], 1);
        work_.actions.push_back({.kind = Action::Kind::feed,
                                 .step = work_.step,
                                 .volumes = {inputs[i]},
                                 .gives = value,
                                 .is_product = stage->reports() && work_.open_loops.empty(),
                                 .region = inputs[i]->info.whole(),
                                 .sink = std::make_shared<HostInput>(stage, i),
                                 .host = stage});
    }
    work_.actions.back().compute = [stage, contents, &said = work_.messages] {
        stage->finish(said);
        return contents;
    };
}

void Graph::add_derived(std::function<AnyValue::Cell()> compute, std::vector<AnyValue> values,
                        const AnyValue& value) {
    const Action action{.kind = Action::Kind::derive,
                        .step = work_.step,
                        .values = std::move(values),
                        .gives = value,
                        .compute = std::move(compute)};
    if (!std::ranges::all_of(action.values, &AnyValue::is_known)) return work_.actions.push_back(action);
    action.conclude();
    Arguments& arguments = work_.arguments;
    const auto is_argument = [&](const AnyValue& one) { return arguments.values.contains(one.cell()); };
    if (std::ranges::none_of(action.values, is_argument)) return;
    arguments.values[value.cell()] = value;
    arguments.derived.emplace_back(value, action.compute);
}

void Graph::add_argument(const void* field, std::size_t bytes, const AnyValue& value,
                         std::function<AnyValue::Cell()> read) {
    work_.arguments.values[value.cell()] = value;
    work_.arguments.fields.emplace(Field{field, bytes}, Arguments::Computation{value, std::move(read)});
}

void Graph::add_condition(std::function<bool()> holds) {
    work_.arguments.conditions.push_back(std::move(holds));
}

void Graph::add_delivery(std::function<void()> deliver, std::vector<AnyValue> values) {
    if (!work_.open_loops.empty()) return;
    work_.actions.push_back({.kind = Action::Kind::derive,
                             .step = work_.step,
                             .values = std::move(values),
                             .gives = Value<bool>::unknown(),
                             .is_product = true,
                             .compute = [deliver = std::move(deliver)] {
                                 deliver();
                                 return std::make_shared<const bool>(true);
                             }});
}

const std::string& Graph::step_name() const {
    return work_.step;
}

void Graph::compute_now(const AnyValue& value) {
    add_condition([] { return false; });  // it may follow from arguments
    if (value.is_known()) return;
    if (!work_.open_loops.empty()) throw ArgumentError("nothing can be evaluated in the body of a loop");
    work_.evaluator(work_, value);
}

void Graph::write(const Node& node, std::shared_ptr<Sink> sink, const std::optional<Region>& region) {
    if (!work_.open_loops.empty()) throw ArgumentError("nothing can be written in the body of a loop");
    require_components(node, 1);
    const Region whole = node->info.whole();
    if (region && (region->empty() || !whole.contains(*region))) {
        throw ArgumentError(fmt::format("the region {} is empty, or does not lie within the result's {}",
                                        to_string(*region), to_string(whole.extent)));
    }
    const auto* colours = dynamic_cast<const PackedColours*>(sink.get());
    Node written = colours != nullptr ? packed_colours(*this, node) : node;
    if (colours != nullptr) sink = colours->texel_sink();
    const bool holds_whole = sink->holds_whole(whole.extent);
    work_.actions.push_back({.kind = Action::Kind::write,
                             .step = work_.step,
                             .volumes = {std::move(written)},
                             .is_product = true,
                             .region = region.value_or(whole),
                             .sink = std::move(sink),
                             .sink_holds_whole = holds_whole,
                             .writes_texels = colours != nullptr});
}

void Graph::attach(std::shared_ptr<Sink> sink) {
    work_.attached.push_back(std::move(sink));
}

void Graph::note_input_file(std::string path) {
    work_.input_files.push_back(std::move(path));
}

void Graph::set_name(const std::string& name, Node node) {
    work_.transform_names.erase(name);
    work_.names[name] = std::move(node);
}

Node Graph::named(const std::string& name) const {
    Graph graph(work_);
    return narrowed_in(graph, work_.exactly_named(name));
}

Messages& Graph::messages() const {
    return work_.messages;
}

const std::string& Graph::scratch() const {
    return work_.scratch;
}

}  // namespace volfilter
