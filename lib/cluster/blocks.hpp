#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cluster/whole_steps.hpp"
#include "plan/split.hpp"
#include "stores/held_source.hpp"
#include "volfilter/pipeline.hpp"

namespace volfilter {

/// A region of one frame.
struct Block {
    std::int64_t time = 0;
    std::int64_t channel = 0;
    Region region;
};

/// A pass whose blocks may each be computed in another process.
struct BlockPass {
    enum class Kind {
        map,     ///< each block gives the same block of `gives`
        reduce,  ///< each gives partial values
        fold,    ///< the blocks along `axis`, in order, give one block of `gives`
        whole,   ///< each block is a group of whole frames, and gives those of `gives`, or rows of a table
    };

    /// A scheduler knows nothing of components, so its sizes and blocks count rows. This takes them back.
    Region voxels_in(Region rows) const;

    Kind kind = Kind::map;
    Pass pass{};
    /// Its place in the work, unless it only puts a volume aside.
    std::optional<std::size_t> action{};
    /// Of its first result.
    VolumeInfo info{};
    /// The blocks tile each frame of the pass's first result from its origin.
    Extent block{};
    /// The earlier reductions that must be merged and finished first, in order.
    std::vector<std::size_t> after{};
    /// Its place among the plan's volumes.
    std::optional<std::size_t> gives{};
    /// x, y, z, time or channel.
    int axis = 0;
    /// What folds them.
    std::shared_ptr<HostStage> host{};
    /// For a reduction that comes after no pass, but has a share for each block that relies on it.
    bool has_shares = false;
    /// Whether each of its blocks serves so many later ones that it should be computed only once.
    bool is_kept = false;
    /// In place of `pass`.
    std::shared_ptr<const WholeStep> whole{};
};

/// A pipeline cut into passes over blocks, for a scheduler that runs them elsewhere. It depends on nothing
/// but its arguments, so each process makes its own, and only voxels and plain words travel.
class BlockPlan {
public:
    /// `held` are those of the sources whose voxels the caller fetches. Throws ArgumentError for a step that
    /// cannot be distributed. Only one process `examines` the inputs for being unmarked labels: that
    /// can refuse a plan, and never changes one.
    BlockPlan(const Pipeline& pipeline, const std::shared_ptr<Source>& input,
              std::vector<std::shared_ptr<HeldSource>> held, const Extent& block, bool keeps_result,
              bool examines, Messages& messages, const std::string& scratch);

    /// Each comes after those that it needs. With `keeps_result`, the last one gives that.
    const std::vector<BlockPass>& passes() const { return passes_; }
    /// The caller's own, and then those that passes give.
    const std::vector<std::shared_ptr<HeldSource>>& volumes() const { return volumes_; }
    /// Its attached files are to be begun before the reductions finish, and then committed.
    const Work& work() const { return work_; }
    /// Finishes the reduction or the table of a pass, and derives all that follows from it.
    void conclude(const BlockPass& pass) const;

    struct Need {
        std::size_t of;  ///< a volume, or a pass
        Block block;
    };
    struct Needs {
        /// For `HeldSource::hold`.
        std::vector<Need> voxels;
        /// For `HasShares::take_share`.
        std::vector<Need> shares;
    };
    Needs needs(const BlockPass& pass, const Block& block) const;

private:
    std::vector<WholeStep> lower(const Pipeline& pipeline, const std::shared_ptr<Source>& input,
                                 bool keeps_result);
    void add(WholeStep step);
    void add(Pass pass, std::optional<std::size_t> number);
    Needs needs_of_group(const WholeStep& step, const Block& first) const;
    std::size_t add_volume(const NodeData& node);

    Extent block_;
    Work work_;
    Agenda agenda_;
    std::vector<std::shared_ptr<HeldSource>> volumes_;
    /// The place among those of each volume of the graph that is held.
    std::map<std::size_t, std::size_t> places_;
    /// How many of them are the caller's.
    std::size_t given_ = volumes_.size();
    std::vector<BlockPass> passes_;
    /// Stands for the tasks in the writes whose volumes go to them.
    std::shared_ptr<Sink> to_tasks_ = std::make_shared<VolumeSink>();
};

}  // namespace volfilter
