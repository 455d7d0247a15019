#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "volfilter/extend/stage.hpp"
#include "volfilter/results.hpp"
#include "volfilter/sink.hpp"
#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

struct Work;

/// A volume that a graph can produce.
struct NodeData {
    VolumeInfo info;
    /// Of each voxel. One launch sees all of them, unlike channels. Only stages take more than one.
    int components = 1;
    /// It is read from a source, or computed by a stage from its inputs, or is a view: its input's
    /// voxels, or one channel of them, described otherwise.
    std::shared_ptr<Source> source{};
    std::shared_ptr<const MapStage> stage{};
    bool is_view = false;
    std::optional<std::int64_t> channel{};
    std::vector<Node> inputs{};
    /// What a volume from the host, or from a loop, has to wait for.
    AnyValue after{};
    /// The step that it belongs to, for messages.
    std::string step{};
    /// Its place among the graph's volumes, which is after its inputs'.
    std::size_t number = 0;
};

/// What one run will do. Filters add volumes and values to it, and only `evaluate` computes anything before
/// all of them have. Whatever leads to no output and no report is never computed.
class Graph {
public:
    /// Each round of a loop that has no test is at least one.
    static constexpr std::size_t max_stages = 16'384;
    /// The flag that a stage of `settle` raises if it has changed a voxel.
    static constexpr std::uint32_t changed = 1U << 31;

    explicit Graph(Work& work) : work_(work) {}

    // ---- Volumes

    /// The source's real values, in a native type.
    Node input(const std::shared_ptr<Source>& source);
    /// An input with one time point, or one channel, serves every one of the output.
    Node map(std::shared_ptr<const MapStage> stage, std::vector<Node> inputs, VolumeInfo output);
    /// One channel of a volume, which costs nothing. A stage may so read several channels in one launch.
    Node channel(const Node& node, std::int64_t channel);
    /// The same voxels with another meaning or place, which costs nothing either.
    Node described_as(const Node& node, VolumeInfo info);
    /// The volume that a stage makes on the host.
    Node on_host(const std::shared_ptr<HostStage>& stage, const std::vector<Node>& inputs, VolumeInfo output);

    // ---- Values

    template <class Kind>
    Value<Kind> reduce(const std::shared_ptr<Kind>& reduction, const std::vector<Node>& inputs) {
        auto value = Value<Kind>::unknown();
        add_reduction(reduction, inputs, value, reduction);
        return value;
    }
    template <class Kind>
    Value<Kind> on_host(const std::shared_ptr<Kind>& stage, const std::vector<Node>& inputs) {
        auto value = Value<Kind>::unknown();
        add_host_stage(stage, inputs, value, stage);
        return value;
    }
    /// What `function` returns for the values, once they are known. It runs on the host, and may throw. It
    /// may be called after `lower` has returned, so it captures by value.
    template <class Function, class... T>
    auto derive(Function function, const Value<T>&... values) {
        using Result = std::decay_t<std::invoke_result_t<Function, const T&...>>;
        auto value = Value<Result>::unknown();
        add_derived([=] { return std::make_shared<const Result>(function(values.peek()...)); }, {values...},
                    value);
        return value;
    }
    /// Computes a value now, for a step whose stages depend on it. Later steps have not been checked by then,
    /// and a computed or sequential volume that it reads waits in a scratch file, so prefer `derive`.
    template <class T>
    const T& evaluate(const Value<T>& value) {
        compute_now(value);
        return *value;
    }

    /// A field of the filter that is being lowered, as a value that is known from the start. A prepared
    /// pipeline can then be given another without being lowered again, unless `lower` reads the value with
    /// `*`. It must not read the field itself as well, since nothing can notice that.
    template <class T>
    Value<T> argument(const T& field) {
        Value<T> value(field);
        add_argument(&field, sizeof field, value, [&field] { return std::make_shared<const T>(field); });
        return value;
    }
    /// What a value that follows from arguments is now. If new arguments change it, the steps are lowered
    /// again.
    template <class T>
    T rely_on(const Value<T>& value) {
        add_condition([value, now = value.peek()] { return value.peek() == now; });
        return value.peek();
    }

    // ---- Loops

    /// Whether a round was the last, from the state before it and after it.
    using Test = std::function<Value<bool>(const Node& before, const Node& after)>;

    /// The state after `most` rounds of `body`, or as soon as `until` says so. Both are called once, and the
    /// run repeats one plan. With no test, `body` is called for each round instead, so that a brick can go
    /// through several rounds at once. A round leaves a volume of the size and type that it took.
    Node repeat(const Node& first, std::int64_t most, const std::function<Node(const Node&)>& body,
                const Test& until = {});
    /// The same for a state that is a value, such as a transform that is being fitted.
    template <class T, class Body, class Until>
    Value<T> repeat(const Value<T>& first, std::int64_t most, Body body, Until until) {
        const auto state = Value<T>::unknown();
        auto result = Value<T>::unknown();
        begin_loop(first, state, most);
        const Value<T> next = body(state);
        end_loop(next, until(state, next), result);
        return result;
    }
    /// Applies a stage to its own result, and to `others`, until no launch raises `changed`. Only the bricks
    /// around those that changed are visited again. A round may depend on the bricks, but the end must not.
    Node settle(std::shared_ptr<const MapStage> stage, const Node& first, const std::vector<Node>& others);

    // ---- What leaves the run

    void write(const Node& node, std::shared_ptr<Sink> sink, const std::optional<Region>& region = {});
    /// Hands a value to the caller, as the report `name` of this step. Within a loop it does nothing.
    template <class T>
    void give(const std::string& name, const Value<T>& value) {
        const auto send = [name, step = step_name(), &to = messages()](const T& found) {
            Report report{step, {}, {}};
            detail::describe(name, found, report);
            to.report(report);
        };
        deliver(send, value);
    }
    /// Likewise for what a step reports or writes by itself: `function` is called once the values are known.
    template <class Function, class... T>
    void deliver(Function function, const Value<T>&... values) {
        add_delivery([=]() mutable { function(*values...); }, {values...});
    }
    /// An output that a step fills itself, such as a table's file. It gets no voxels, but begins, is kept
    /// from replacing an input, and is committed or discarded with the run's other sinks.
    void attach(std::shared_ptr<Sink> sink);
    /// A file that a step has read for itself, such as a transform. It is then an input, which no output
    /// replaces.
    void note_input_file(std::string path);

    /// What `@name` stands for.
    void set_name(const std::string& name, Node node);
    Node named(const std::string& name) const;

    Messages& messages() const;
    /// The folder for a filter that has to put something aside.
    const std::string& scratch() const;
    /// All that has been added, as the library itself reads it.
    Work& work() const { return work_; }

private:
    void add_reduction(const std::shared_ptr<Reduction>& reduction, std::vector<Node> inputs,
                       const AnyValue& value, AnyValue::Cell contents);
    void add_host_stage(const std::shared_ptr<HostStage>& stage, const std::vector<Node>& inputs,
                        const AnyValue& value, const AnyValue::Cell& contents);
    void add_derived(std::function<AnyValue::Cell()> compute, std::vector<AnyValue> values,
                     const AnyValue& value);
    void add_delivery(std::function<void()> deliver, std::vector<AnyValue> values);
    const std::string& step_name() const;
    void add_argument(const void* field, std::size_t bytes, const AnyValue& value,
                      std::function<AnyValue::Cell()> read);
    void add_condition(std::function<bool()> holds);
    void compute_now(const AnyValue& value);
    void begin_loop(const AnyValue& first, const AnyValue& state, std::int64_t most);
    void end_loop(const AnyValue& next, const Value<bool>& is_last, const AnyValue& result);

    Work& work_;
};

}  // namespace volfilter
#pragma GCC visibility pop
