#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/collector.hpp"
#include "plan/pass.hpp"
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
    };

    Kind kind = Kind::map;
    Pass pass;
    /// The blocks tile each frame of the pass's first result from its origin.
    Extent block;
    /// The earlier reductions that must be merged and finished first, in order.
    std::vector<std::size_t> after;
    /// Its place among the plan's volumes.
    std::size_t gives = 0;
    /// x, y, z, time or channel.
    int axis = 0;
    /// For a reduction that comes after no pass, but has a share for each block that relies on it.
    bool has_shares = false;
};

/// A pipeline cut into passes over blocks, for a scheduler that runs them elsewhere. It depends on nothing
/// but its arguments, so each process makes its own, and only voxels and plain words travel.
class BlockPlan {
public:
    /// `held` are those of the sources whose voxels the caller fetches. Throws ArgumentError for a step that
    /// cannot work block by block.
    BlockPlan(const Pipeline& pipeline, const std::shared_ptr<Source>& input,
              std::vector<std::shared_ptr<HeldSource>> held, const Extent& block, bool keeps_result,
              Messages& messages, const std::string& scratch);

    /// Each comes after those that it needs. With `keeps_result`, the last one gives that.
    const std::vector<BlockPass>& passes() const { return passes_; }
    /// The caller's own, and then those that passes give.
    const std::vector<std::shared_ptr<HeldSource>>& volumes() const { return volumes_; }
    /// Its attached files are to be begun before the reductions finish, and then committed.
    const Graph& graph() const { return graph_; }

    struct Need {
        std::size_t of;  ///< a volume, or a pass
        Block block;
    };
    struct Needs {
        /// For `HeldSource::hold`.
        std::vector<Need> voxels;
        /// For `Reduction::take_share`.
        std::vector<Need> shares;
    };
    Needs needs(const BlockPass& pass, const Block& block) const;

private:
    void find_cuts();
    bool is_unwieldy(const Node& node) const;
    void add_action(const Graph::Action& action, const std::string& step,
                    std::optional<std::size_t> measurement);
    BlockPass pass_over(const std::vector<Node>& results, std::shared_ptr<Reduction> reduction);
    std::shared_ptr<Source> source_for(const Node& node);
    std::size_t add_volume(const Node& node);
    void add_map(const Node& node);

    Extent block_;
    Graph graph_;
    std::set<Node> cuts_;
    std::vector<std::shared_ptr<HeldSource>> volumes_;
    /// The volume that is read in place of a node.
    std::map<Node, std::size_t> stored_;
    /// The volume behind a source of a pass.
    std::map<const Source*, std::size_t> numbers_;
    std::vector<BlockPass> passes_;
    /// The reductions so far that later passes may rely on, and the measuring step that each serves alone.
    std::vector<std::pair<std::size_t, std::optional<std::size_t>>> reductions_;
};

}  // namespace volfilter
