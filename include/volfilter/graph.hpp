#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "volfilter/sink.hpp"
#include "volfilter/stage.hpp"

namespace volfilter {

/// A volume that a graph can produce: a source, or a stage applied to other nodes.
struct NodeData {
    VolumeInfo info;
    std::shared_ptr<Source> source{};
    std::shared_ptr<const MapStage> stage{};
    std::vector<std::shared_ptr<const NodeData>> inputs{};
    /// The step that it belongs to, for messages.
    std::string step{};
};

using Node = std::shared_ptr<const NodeData>;

/// What one run will do. Filters add to it; nothing is read or computed until all of them have.
class Graph {
public:
    /// One trip over all bricks of some nodes, into a reduction or a sink.
    struct Action {
        std::vector<Node> inputs;
        std::shared_ptr<Reduction> reduction{};
        std::shared_ptr<Sink> sink{};
        Region region{};
    };

    explicit Graph(Messages& messages, std::string scratch = {})
        : messages_(messages), scratch_(std::move(scratch)) {}

    /// The source's real values, in a native type.
    Node input(const std::shared_ptr<Source>& source);
    /// For a conversion: no stage may read this node, whose type may not be native.
    Node input_as_it_is(const std::shared_ptr<Source>& source);
    /// An input with one time point, or one channel, serves every one of the output.
    Node map(std::shared_ptr<const MapStage> stage, std::vector<Node> inputs, VolumeInfo output);
    void reduce(std::shared_ptr<Reduction> reduction, std::vector<Node> inputs);
    void write(const Node& node, std::shared_ptr<Sink> sink, const std::optional<Region>& region = {});
    /// Removes the reductions that lead to no sink and no report.
    void drop_unused_work();

    /// What `@name` stands for.
    void set_name(const std::string& name, Node node) { names_[name] = std::move(node); }
    Node named(const std::string& name) const;

    Messages& messages() const { return messages_; }
    /// `RunOptions::scratch`, for a filter that has to put something aside.
    const std::string& scratch() const { return scratch_; }
    /// Labels the nodes that are added from now on.
    void begin_step(std::string name) { step_ = std::move(name); }
    /// In the order in which they were added, which has every node after its inputs.
    const std::vector<Node>& nodes() const { return nodes_; }
    const std::vector<Action>& actions() const { return actions_; }

private:
    Messages& messages_;
    std::string scratch_;
    std::string step_;
    std::vector<Node> nodes_;
    std::vector<Action> actions_;
    std::map<std::shared_ptr<Source>, Node> sources_;
    std::map<std::string, Node> names_;
};

}  // namespace volfilter
