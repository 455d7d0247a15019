#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "graph/hooks.hpp"
#include "volfilter/extend/graph.hpp"

namespace volfilter {

class Broker;

/// What a loop carries from round to round. It is either a volume or a value.
struct Loop {
    std::int64_t most_rounds = 0;
    /// Whether it ends once nothing changes.
    bool settles = false;
    /// Volumes of a lower number were made before it, and are the same in every round.
    std::size_t first_node = 0;
    /// The number after those of its body.
    std::size_t end_node = 0;
    Node state{};
    Node result{};
    AnyValue first_value{};
    AnyValue state_value{};
    AnyValue next_value{};
    Value<bool> is_last{};
};

/// One thing that a run does, in the order in which the steps added them.
struct Action {
    enum class Kind {
        write,       ///< a volume goes into a sink
        reduce,      ///< volumes go into a reduction
        feed,        ///< a volume goes into a host stage, through `sink`
        derive,      ///< the host computes a value
        begin_loop,  ///< a volume, if there is one, becomes the loop's state
        end_loop,    ///< likewise, and the run goes back unless that was the last round
    };

    Kind kind;
    std::string step;
    std::vector<Node> volumes{};
    /// Those that it reads, apart from its stages'.
    std::vector<AnyValue> values{};
    /// What it is done for. Unless it is a product, it is dropped if nothing reads this.
    AnyValue gives{};
    bool is_product = false;

    Region region{};
    std::shared_ptr<Sink> sink{};
    /// Whether the sink has room for all of the volume, and takes the region in its place there.
    bool sink_holds_whole = false;
    /// Whether the sink is what an end of `PackedColours` has offered.
    bool writes_texels = false;
    std::shared_ptr<Reduction> reduction{};
    std::shared_ptr<HostStage> host{};
    std::shared_ptr<const Loop> loop{};
    /// Computes what it gives, once its volumes have been taken. Empty for a host stage's earlier inputs.
    std::function<AnyValue::Cell()> compute{};

    /// Null if it has no reduction and no host stage to conclude.
    Finder* finder() const;
    /// Makes its value known.
    void conclude() const { *gives.cell() = compute(); }
};

/// Where a parameter of a filter lies, and its size.
using Field = std::pair<const void*, std::size_t>;

/// What a graph has made of its filters' arguments while it was lowered.
struct Arguments {
    using Computation = std::pair<AnyValue, std::function<AnyValue::Cell()>>;

    /// Reads those fields again, and derives all that follows. False if the graph does not stand for them.
    bool renew(const std::vector<Field>& changed) const;

    std::multimap<Field, Computation> fields;
    /// Those of the fields, and of all that is derived from them.
    std::map<const AnyValue::Cell*, AnyValue> values;
    std::vector<Computation> derived;
    std::vector<std::function<bool()>> conditions;
};

/// How a step moves the contents of its input.
struct Motion {
    /// From where they were to where they are now, in RAS millimetres. Empty if no one matrix says so.
    std::optional<Affine> forwards{};
    /// Of the world that they have been brought into, if that is known.
    std::string frame_of_reference{};
};

/// The actions that are to be done, by their places in the work.
using Agenda = std::vector<std::size_t>;

/// All that the steps of a run have added to its graph.
struct Work {
    /// Plans and does what a value needs.
    using Evaluator = std::function<void(Work&, const AnyValue&)>;

    Work(Messages& messages, const std::string& scratch, Evaluator evaluator);
    Work(const Work&) = delete;
    Work& operator=(const Work&) = delete;
    ~Work();

    /// Lowers the steps, and gives their result.
    Node lower(const std::vector<Step>& steps, const std::shared_ptr<Source>& source);
    /// Also writes that to the sink, if there is one. With no step, voxels are then converted as they are.
    void lower_into(const std::vector<Step>& steps, const std::shared_ptr<Source>& source,
                    const std::shared_ptr<Sink>& sink, const std::optional<Region>& region);
    Node add(NodeData node);
    /// The source's real values, in a type that may be wide.
    Node exact_input(const std::shared_ptr<Source>& source);
    /// What `@name` stands for, likewise.
    Node exactly_named(const std::string& name) const;
    /// For a conversion: no stage may read this node, whose values may be scaled.
    Node input_as_it_is(const std::shared_ptr<Source>& source);
    /// From now on a node is read from that source, where an evaluation has left it.
    void replace(std::size_t node, std::shared_ptr<Source> source);

    /// Whether it does nothing but take one source through stages into one sink, so that it can be done
    /// again.
    bool is_one_chain() const;
    /// For such a chain: lets go of its ends.
    void drop_ends();
    /// Gives it others. False if the source is not described as the last one was.
    bool take_ends(const std::shared_ptr<Source>& source, const std::shared_ptr<Sink>& sink);

    /// What has yet to be done for `goal` or, if there is none, for the run's products.
    Agenda agenda(const AnyValue& goal = {}) const;
    /// What has yet to be done for what an action reads.
    Agenda agenda_before(const Action& action) const;
    /// Those that take room, and have yet to run. With no goal that includes the ones that room has made
    /// needless.
    std::vector<TakesRoom*> takers_of_room(const AnyValue& goal) const;

    Messages& messages;
    const std::string scratch;
    const Evaluator evaluator;
    /// Only on a cluster.
    Broker* broker = nullptr;
    /// Labels what is added from now on.
    std::string step{};
    /// What that step has said of itself, if it moves the contents.
    std::optional<Motion> motion{};
    /// Set by a step that computes values in general, but has only picked among those of this input.
    bool picks_values = false;
    /// False in a run on a region, which must not depend on the rest of its input.
    bool may_examine_inputs = true;
    /// False if the caller takes no values from the reports, but at most their rows.
    bool hands_over_values = true;
    /// For each volume whose values an input has given it, and whose content only that input tells: that
    /// input.
    std::map<Node, std::shared_ptr<Source>> unmarked{};
    /// The run's budget, for a step that has one way to the same result for what fits and another for the
    /// rest.
    std::size_t memory = std::size_t{512} << 20;
    /// Likewise the most that one buffer may hold on the run's devices. Empty if there are none, as on a
    /// cluster.
    std::function<std::size_t()> largest_buffer{};
    /// By the number of a volume that a window has made, the ends between which its values lie.
    std::map<std::size_t, std::pair<double, double>> display_ranges{};
    /// The steps that have `method_sizes`, with their inputs.
    std::vector<std::pair<Step, Node>> steps_with_methods{};
    /// By their numbers.
    std::vector<std::shared_ptr<NodeData>> nodes{};
    std::vector<Action> actions{};
    std::vector<std::shared_ptr<Sink>> attached{};
    std::vector<std::string> input_files{};
    std::map<std::shared_ptr<Source>, Node> sources{};
    /// Wide sources that the host narrows as it reads them.
    std::map<std::shared_ptr<Source>, Node> narrowed_sources{};
    /// Brings any other wide volume to a native type, which takes a kernel.
    Node (*narrow)(Graph&, const Node&) = nullptr;
    std::map<std::string, Node> names{};
    /// The names that stand for transforms. One that is given to a volume later stands for that.
    std::map<std::string, AnyValue> transform_names{};
    /// The loops whose bodies are being added, the innermost last.
    std::vector<std::shared_ptr<Loop>> open_loops{};
    Arguments arguments{};
    /// The host bytes that evaluations have left taken.
    std::size_t kept_bytes = 0;
};

}  // namespace volfilter
