#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "volfilter/sink.hpp"
#include "volfilter/stage.hpp"

#pragma GCC visibility push(default)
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

/// What a filter may take of the memory budget, for work whose size is its own to choose.
struct Room {
    /// For each of its passes, bricks included.
    std::size_t pass = 0;
    /// For the tables that it keeps on the host from pass to pass.
    std::size_t tables = 0;
    /// The most that one buffer may hold, on every device of the run.
    std::size_t buffer = 0;
    /// On a cluster, the blocks that a volume is shared out in. They must then be the filter's cells.
    std::optional<Extent> cell{};
};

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

    /// Each iteration of a filter is at least one.
    static constexpr std::size_t max_stages = 16'384;

    explicit Graph(Messages& messages, const std::string& scratch = {});

    /// The source's real values, in a native type.
    Node input(const std::shared_ptr<Source>& source);
    /// For a conversion: no stage may read this node, whose type may not be native.
    Node input_as_it_is(const std::shared_ptr<Source>& source);
    /// An input with one time point, or one channel, serves every one of the output.
    Node map(std::shared_ptr<const MapStage> stage, std::vector<Node> inputs, VolumeInfo output);
    void reduce(std::shared_ptr<Reduction> reduction, std::vector<Node> inputs);
    void write(const Node& node, std::shared_ptr<Sink> sink, const std::optional<Region>& region = {});
    /// An output that a step fills itself, such as a table's file. It gets no voxels, but begins, is kept
    /// from replacing an input, and is committed or discarded with the run's other sinks.
    void attach(std::shared_ptr<Sink> sink) { attached_.push_back(std::move(sink)); }
    /// A file that a step has read for itself, such as a transform. It is then an input, which no output
    /// replaces.
    void note_input_file(std::string path) { input_files_.push_back(std::move(path)); }
    /// Before the run is planned, `handler` is offered room, and returns the host bytes that it will keep all
    /// through the run. If no plan fits, it is offered less, and at last none. Results must not depend on it.
    using RoomHandler = std::function<std::size_t(const Room&)>;
    void on_room(RoomHandler handler) { room_handlers_.push_back(std::move(handler)); }
    /// Removes the reductions that lead to no sink and no report.
    void drop_unused_work();

    /// What `@name` stands for.
    void set_name(const std::string& name, Node node) { names_[name] = std::move(node); }
    Node named(const std::string& name) const;

    Messages& messages() const { return messages_; }
    /// The folder for a filter that has to put something aside.
    const std::string& scratch() const { return scratch_; }
    /// Labels the nodes that are added from now on.
    void begin_step(std::string name) { step_ = std::move(name); }
    /// In the order in which they were added, which has every node after its inputs.
    const std::vector<Node>& nodes() const { return nodes_; }
    const std::vector<Action>& actions() const { return actions_; }
    const std::vector<std::shared_ptr<Sink>>& attached() const { return attached_; }
    const std::vector<std::string>& input_files() const { return input_files_; }
    const std::vector<RoomHandler>& room_handlers() const { return room_handlers_; }

private:
    Messages& messages_;
    std::string scratch_;
    std::string step_;
    std::vector<Node> nodes_;
    std::vector<Action> actions_;
    std::vector<std::shared_ptr<Sink>> attached_;
    std::vector<std::string> input_files_;
    std::vector<RoomHandler> room_handlers_;
    std::map<std::shared_ptr<Source>, Node> sources_;
    std::map<std::string, Node> names_;
};

}  // namespace volfilter
#pragma GCC visibility pop
