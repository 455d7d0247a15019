#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/broker.hpp"
#include "graph/work.hpp"
#include "stores/held_source.hpp"

namespace volfilter {

/// A step that cannot be cut in space. A task runs it as one machine would, on a *group* of whole frames: as
/// few as the step has to see at once. If its input is the result of another with the same groups, the task
/// runs that one too, since a step may build on how its input was made, as `branches` does after
/// `skeletonize`.
class WholeStep {
public:
    /// A volume that a task has to be handed.
    struct Input {
        /// Which of the task's steps takes it, and by which word. That is empty for the first step's own
        /// input, which comes first.
        std::size_t step;
        std::string word;
        Node node;
        /// The write that stands for it in the work.
        std::size_t action = 0;
        /// Where a task finds it. The plan sets this.
        std::shared_ptr<HeldSource> held{};
    };

    /// Lowers a step, and leaves its result in `node`. If blocks cannot do what the step has added to the
    /// work, that is taken out again: its inputs are written to `sink` instead, and its result is held.
    static std::optional<WholeStep> lower(Work& work, const Step& step, Node& node,
                                          const std::shared_ptr<Sink>& sink,
                                          const std::vector<WholeStep>& earlier);

    /// Of a group.
    std::int64_t times() const { return parts_times_ ? 1 : inputs.front().node->info.times; }
    std::int64_t channels() const { return parts_channels_ ? 1 : inputs.front().node->info.channels; }
    bool has_table() const { return table_.has_value(); }

    /// The frames of a volume that belong to the group that begins at that time point and channel.
    std::vector<std::int64_t> frames_of(const VolumeInfo& volume, std::int64_t time,
                                        std::int64_t channel) const;

    struct Outcome {
        /// Empty if the step only measures.
        Volume voxels;
        /// Plain words, which may be joined to those of the next group.
        std::vector<std::uint64_t> rows;
    };
    Outcome run(std::int64_t time, std::int64_t channel, RunOptions options) const;

    /// Hands on rows of the table. Groups come channel by channel, and in the order of time.
    void add_rows(std::span<const std::uint64_t> rows) const;
    void finish_table() const { table_.value().finish(); }

    std::vector<Input> inputs;
    /// Null if it passes its input on. Its source is a HeldSource.
    Node result{};

private:
    struct Link {
        Step step;
        /// How it sees its input, which `treat-as` may have described anew.
        VolumeInfo input;
    };

    /// Begins with the steps and inputs of the one among `earlier` that it can share a task with.
    void follow(const std::vector<WholeStep>& earlier, const Node& input);

    VolumeInfo group_of(const VolumeInfo& volume, std::int64_t time, std::int64_t channel) const;
    Broker::Row in_whole_table(Broker::Row row, std::int64_t time, std::int64_t channel) const;

    std::vector<Link> links_;
    bool parts_times_ = false;
    bool parts_channels_ = false;
    std::optional<Broker::Table> table_{};
};

/// Throws the ArgumentError for a step that no cluster can run.
[[noreturn]] void refuse_to_distribute(const std::string& step, const char* why);

}  // namespace volfilter
