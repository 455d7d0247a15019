#include "filters/skeleton/skeletonize.hpp"

#include <mutex>

#include "filters/skeleton/thinning.hpp"
#include "graph/hooks.hpp"
#include "volfilter/filters/skeleton.hpp"

namespace volfilter {
namespace skeleton {
namespace {

/// The last stage of `skeletonize`, by which a later step knows its result.
struct SkeletonStage final : Unpacking {
    explicit SkeletonStage(Skeleton skeleton) : skeleton(std::move(skeleton)) {}

    Skeleton skeleton;
};

const Skeleton* skeleton_behind(const Node& node) {
    if (const auto* stage = dynamic_cast<const SkeletonStage*>(node->stage.get())) return &stage->skeleton;
    if (node->inputs.empty()) return nullptr;
    const Node& before = node->inputs.front();
    const bool is_same =
        node->is_view && !node->channel && node->info.geometry.affine == before->info.geometry.affine;
    const bool is_decoded = !is_native(node->info.type) && node->step == step_info<Skeletonize>().name;
    return is_same || is_decoded ? skeleton_behind(before) : nullptr;
}

/// Takes a thinned state, and then the labels if there may be any. Gives the state without its spurs.
class PrunedState final : public HostStage, public TakesRoom {
public:
    PrunedState(Skeleton skeleton, std::string scratch)
        : skeleton_(std::move(skeleton)), scratch_(std::move(scratch)) {}

    bool reports() const override { return false; }
    std::size_t take_room(const Room& room) override {
        queue_memory_ = std::clamp<std::size_t>(room.tables / 4, Pages::least_memory, 1 << 24);
        voxels_ = std::make_unique<VoxelSet>(skeleton_.figures, room.tables / 4 * 3, scratch_);
        return voxels_->memory() + queue_memory_;
    }
    void take(std::size_t input, std::int64_t frame, const Region& region,
              const ConstVoxelSpan& voxels) override {
        input == 0 ? voxels_->take_state(frame, region, voxels) : voxels_->take_labels(frame, region, voxels);
    }
    void finish(Messages& messages) override {
        const VolumeInfo& info = skeleton_.thin->info;
        for (std::int64_t frame = 0; frame < info.frames(); ++frame) {
            voxels_->show(frame % info.times, frame / info.times);
            for (const Pruning& pruning : skeleton_.prunings)
                pruning.apply(*voxels_, queue_memory_, scratch_, messages);
        }
    }
    void give(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        const std::scoped_lock lock(giving_);
        voxels_->give_state(frame, region, into);
    }

private:
    Skeleton skeleton_;
    std::string scratch_;
    std::size_t queue_memory_ = 0;
    std::unique_ptr<VoxelSet> voxels_;
    std::mutex giving_;
};

}  // namespace

Skeleton Skeleton::of(Graph& graph, const Node& input, const std::optional<Length>& prune) {
    const auto made = [&] {
        const Figures figures(graph, input);
        const Node whole = packed(graph, figures);
        return Skeleton{figures, whole, thinned(graph, figures, whole), {}};
    };
    const Skeleton* known = skeleton_behind(input);
    Skeleton skeleton = known != nullptr ? *known : made();
    if (prune) skeleton.prunings.emplace_back(*prune, input->info);
    return skeleton;
}

}  // namespace skeleton

void Skeletonize::declare(Declaration<Skeletonize>& step) {
    step.name = "skeletonize";
    step.family = "Shape";
    step.summary = "Thin each object to the curves in its middle";
    step.definition =
        "Peels layers off the objects, equally fast in millimetres along each axis, until curves of one "
        "voxel "
        "are left. It keeps every object (26-connected), tunnel and cavity, so a hollow object leaves a "
        "closed wall; 'fill-holes' first if that is not wanted. NaN is background, and so is all beyond the "
        "border. Labels are "
        "each thinned on their own, and input that nothing marks counts as labels if it has several whole "
        "values besides zero that lie in flat patches. What stays keeps its value and type. --prune takes "
        "away the branches from a tip to a junction that are shorter than a length, the shortest first, so "
        "no other branch is shortened and no object goes.";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.frames = FrameScope::apart;
    step.example = "threshold 120 fill-holes skeletonize --prune 3mm";
    step.option("prune", &Skeletonize::prune, "Take away the side branches that are shorter than this");
}

Node Skeletonize::lower(Graph& graph, const Node& input) const {
    using namespace skeleton;
    const Skeleton found = Skeleton::of(graph, input, prune);
    const Node& voxels = found.figures.voxels();
    Node state = found.thin;
    if (!found.prunings.empty()) {
        std::vector inputs{state};
        if (found.figures.parting.is_possible()) inputs.push_back(voxels);
        state = graph.on_host(std::make_shared<PrunedState>(found, graph.scratch()), inputs, state->info);
    }
    VolumeInfo output = input->info;
    output.type = voxels->info.type;
    return found.figures.codes.decoded(
        graph, graph.map(std::make_shared<SkeletonStage>(found), {voxels, state}, output));
}

}  // namespace volfilter
