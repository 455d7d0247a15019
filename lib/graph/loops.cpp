#include "graph/work.hpp"

namespace volfilter {
namespace {

/// Adds the actions around the body of a loop over a volume.
class VolumeLoop {
public:
    VolumeLoop(Work& work, const Node& first, std::int64_t most) : work_(work), first_(first) {
        loop_->most_rounds = most;
        loop_->first_node = work.nodes.size();
        // A loop over a volume carries no value but the fact that it has begun.
        loop_->first_value = loop_->next_value = Value(true);
        loop_->state_value = Value<bool>::unknown();
        loop_->state =
            work.add({.info = first->info, .components = first->components, .after = loop_->state_value});
        add(Action::Kind::begin_loop, first, {}, loop_->state_value);
        work.open_loops.push_back(loop_);
    }

    Loop& loop() { return *loop_; }

    Node end(const Node& next) {
        work_.open_loops.pop_back();
        loop_->end_node = work_.nodes.size();
        const VolumeInfo& a = first_->info;
        const VolumeInfo& b = next->info;
        if (a.extent != b.extent || a.type != b.type || a.times != b.times || a.channels != b.channels ||
            first_->components != next->components) {
            throw ArgumentError("a round of a loop must leave a volume of the size and type that it took");
        }
        const auto ended = Value<bool>::unknown();
        add(Action::Kind::end_loop, next, {loop_->state_value, loop_->is_last}, ended);
        return loop_->result = work_.add({.info = b, .components = next->components, .after = ended});
    }

private:
    void add(Action::Kind kind, const Node& volume, std::vector<AnyValue> values, const AnyValue& gives) {
        work_.actions.push_back({.kind = kind,
                                 .step = work_.step,
                                 .volumes = {volume},
                                 .values = std::move(values),
                                 .gives = gives,
                                 .region = volume->info.whole(),
                                 .loop = loop_});
    }

    Work& work_;
    Node first_;
    std::shared_ptr<Loop> loop_ = std::make_shared<Loop>();
};

}  // namespace

Node Graph::repeat(const Node& first, std::int64_t most, const std::function<Node(const Node&)>& body,
                   const Test& until) {
    if (!until || most < 1) {
        Node state = first;
        for (std::int64_t i = 0; i < most; ++i) state = body(state);
        return state;
    }
    VolumeLoop loop(work_, first, most);
    const Node next = body(loop.loop().state);
    loop.loop().is_last = until(loop.loop().state, next);
    return loop.end(next);
}

Node Graph::settle(std::shared_ptr<const MapStage> stage, const Node& first,
                   const std::vector<Node>& others) {
    VolumeLoop loop(work_, first, INT64_MAX);
    loop.loop().settles = true;
    std::vector<Node> inputs{loop.loop().state};
    inputs.insert(inputs.end(), others.begin(), others.end());
    return loop.end(map(std::move(stage), std::move(inputs), first->info));
}

void Graph::begin_loop(const AnyValue& first, const AnyValue& state, std::int64_t most) {
    if (most < 1) throw ArgumentError("a loop over a value makes at least one round");
    const auto& loop = work_.open_loops.emplace_back(std::make_shared<Loop>(Loop{
        .most_rounds = most, .first_node = work_.nodes.size(), .first_value = first, .state_value = state}));
    work_.actions.push_back({.kind = Action::Kind::begin_loop,
                             .step = work_.step,
                             .values = {first},
                             .gives = state,
                             .loop = loop});
}

void Graph::end_loop(const AnyValue& next, const Value<bool>& is_last, const AnyValue& result) {
    const std::shared_ptr<Loop> loop = work_.open_loops.back();
    work_.open_loops.pop_back();
    loop->end_node = work_.nodes.size();
    loop->next_value = next;
    loop->is_last = is_last;
    work_.actions.push_back({.kind = Action::Kind::end_loop,
                             .step = work_.step,
                             .values = {loop->state_value, next, is_last},
                             .gives = result,
                             .loop = loop});
}

}  // namespace volfilter
