#include <fmt/core.h>

#include "filters/measurement/table_writer.hpp"
#include "filters/skeleton/network.hpp"
#include "filters/skeleton/skeletonize.hpp"
#include "filters/skeleton/thinning.hpp"
#include "graph/hooks.hpp"
#include "volfilter/filters/skeleton.hpp"

namespace volfilter {
namespace skeleton {
namespace {

std::vector<std::string> branch_columns(Unit unit) {
    const std::string in_unit = ValueText<Unit>::write(unit).front();
    std::vector<std::string> names{"label", "branch", "length_" + in_unit, "tortuosity",
                                   "mean_radius_" + in_unit};
    for (const char* end : {"start", "end"}) {
        for (const char* part : {"x", "y", "z", "junction", "kind"})
            names.push_back(fmt::format("{}_{}", end, part));
    }
    return names;
}

/// Takes the states of a skeleton and of its mask, each followed by its labels if it may have any.
class BranchTable final : public HostStage, public TakesRoom {
public:
    BranchTable(Graph& graph, const Branches& how, const Node& input)
        : skeleton_(Skeleton::of(graph, input, how.prune)),
          is_mask_named_(how.mask.has_value()),
          mask_(how.mask ? Figures(graph, how.mask->exactly_on_grid_of(graph, input)) : skeleton_.figures),
          frames_(graph, input, {}, true),
          unit_(how.unit.value_or(default_unit(input->info.geometry))),
          space_(input->info, unit_),
          table_(graph, how, frames_.columns(branch_columns(unit_))),
          scratch_(graph.scratch()) {
        require_frames(mask_.voxels()->info, input->info, "mask");
        add_inputs(skeleton_.figures, skeleton_.thin, false);
        add_inputs(mask_, is_mask_named_ ? packed(graph, mask_) : skeleton_.whole, true);
    }

    const std::vector<Node>& inputs() const { return inputs_; }

    std::size_t take_room(const Room& room) override {
        thin_ = std::make_unique<VoxelSet>(skeleton_.figures, room.tables / 4, scratch_);
        thick_ = std::make_unique<VoxelSet>(mask_, room.tables / 2, scratch_);
        const auto ample = 16 * static_cast<std::size_t>(voxel_count(thin_->extent()));
        working_memory_ = std::min(room.tables / 4, ample);
        return thin_->memory() + thick_->memory() + working_memory_ + least_network_memory;
    }

    void take(std::size_t input, std::int64_t frame, const Region& region,
              const ConstVoxelSpan& voxels) override {
        const auto [is_of_mask, are_labels] = roles_.at(input);
        VoxelSet& set = is_of_mask ? *thick_ : *thin_;
        are_labels ? set.take_labels(frame, region, voxels) : set.take_state(frame, region, voxels);
    }

    void finish(Messages& messages) override {
        bool lacks_mask = false;
        Doubts all;
        for (std::int64_t frame = 0; frame < frames_.groups(); ++frame) {
            for (VoxelSet* set : {thin_.get(), thick_.get()})
                set->show(frame % frames_.times(), frame / frames_.times());
            // Other programs' skeletons are not quite as thin as ours.
            const bool is_skeleton = !is_mask_named_ && 10 * thin_->count() > 6 * thick_->count();
            for (const Pruning& pruning : skeleton_.prunings)
                pruning.apply(*thin_, working_memory_, scratch_, messages);
            if (!is_skeleton) drop_prongs(messages);
            std::int64_t number = 0;
            const Doubts doubts = find_branches(
                *thin_, is_skeleton ? nullptr : thick_.get(), space_, skeleton_.prunings, working_memory_,
                scratch_, messages, [&](const Branch& branch) { add_row(frame, ++number, branch); });
            lacks_mask = lacks_mask || is_skeleton;
            all = {all.has_walls || doubts.has_walls, all.leaves_mask || doubts.leaves_mask};
        }
        table_.finish();
        warn(lacks_mask, all, messages);
    }

private:
    void add_inputs(const Figures& figures, const Node& state, bool is_of_mask) {
        inputs_.push_back(state);
        roles_.emplace_back(is_of_mask, false);
        if (!figures.parting.is_possible()) return;
        inputs_.push_back(figures.voxels());
        roles_.emplace_back(is_of_mask, true);
    }

    /// A blunt end or a bump may leave prongs that hardly reach out of the tube. They are no branches.
    void drop_prongs(Messages& messages) {
        const auto stays_within = [&](const Index& tip, const Index& junction) {
            const Probe probe(space_, thick_.get(), junction);
            const double way = (space_.at(tip) - space_.at(junction)).norm();
            return probe.sees_object() && way < 1.5 * probe.clearance(space_.at(junction)) + space_.coarsest;
        };
        Pruning(stays_within, thin_->extent()).apply(*thin_, working_memory_, scratch_, messages);
    }

    void add_row(std::int64_t frame, std::int64_t number, const Branch& branch) {
        const double chord = (branch.ends[1].point - branch.ends[0].point).norm();
        TableRow row = frames_.row_start(frame);
        row.insert(row.end(), {thin_->has_labels() ? skeleton_.figures.label_of(branch.label) : 1,
                               static_cast<double>(number), branch.length,
                               chord > 0 ? branch.length / chord : std::nan(""), branch.radius});
        TableWriter::Texts kinds;
        for (const Branch::End& end : branch.ends) {
            const Point index = space_.to_index * end.point;
            const Vec3<double> world =
                frames_.input->info.geometry.to_world({index.x(), index.y(), index.z()});
            row.insert(row.end(), {world.x, world.y, world.z, static_cast<double>(end.junction)});
            const char* plain = branch.is_closed ? "loop" : "tip";
            kinds.emplace_back(row.size() + kinds.size(), end.junction != 0 ? "junction" : plain);
        }
        table_.add(std::move(row), kinds);
    }

    static void warn(bool lacks_mask, const Doubts& doubts, Messages& messages) {
        if (lacks_mask) {
            messages.warn(
                "branches: the input is a skeleton already, so its radii are unknown and its branches end at "
                "its last voxels; name what it was made of with --mask");
        }
        if (doubts.leaves_mask)
            messages.warn("branches: some branches leave the mask, so their radii are unknown");
        if (doubts.has_walls) {
            messages.warn(
                "branches: an object has a cavity, and the wall around it counts as one junction; "
                "'fill-holes' first");
        }
    }

    Skeleton skeleton_;
    bool is_mask_named_;
    Figures mask_;
    Selection frames_;
    Unit unit_;
    Space space_;
    TableWriter table_;
    std::string scratch_;
    std::vector<Node> inputs_;
    /// Of each input: whether it is of the mask, and whether it holds labels.
    std::vector<std::pair<bool, bool>> roles_;
    std::unique_ptr<VoxelSet> thin_;
    std::unique_ptr<VoxelSet> thick_;
    std::size_t working_memory_ = 0;
};

}  // namespace
}  // namespace skeleton

void Branches::declare(Declaration<Branches>& step) {
    step.name = "branches";
    step.summary = "Ends, length, tortuosity and radius of each branch";
    step.definition =
        "A row for each branch of the skeleton, of each channel and time point. It takes a mask or labels, "
        "which it thins as 'skeletonize' does; or the result of that step; or a stored skeleton with its "
        "--mask, without which the radii are NaN. A side branch that hardly reaches out of its parent is "
        "left out. The length is that of a smooth axis through the centroids "
        "of the tube's sections. It runs to a flat end, to the centre of a round one, or to where the axes "
        "of a junction meet. The tortuosity is that over the distance between the ends, and the radius that "
        "of a circle with a section's area, averaged along the branch, or NaN if no section is of that "
        "branch alone. Each end has its place in "
        "RAS millimetres, the number of its junction or 0, and its kind: tip, junction, or loop for a ring "
        "without either. Passes its volume on.";
    step.frames = FrameScope::apart;
    step.example = "threshold 120 fill-holes keep-largest branches --prune 5mm";
    step.option("mask", &Branches::mask, "What a stored skeleton was made of").type = "volume";
    step.option("prune", &Branches::prune, "First take away the side branches that are shorter than this");
    step.option("unit", &Branches::unit,
                "Of lengths and radii; default mm, or vox where there is no spacing");
    declare_table(step);
    step.family = "Shape";
}

Node Branches::lower(Graph& graph, const Node& input) const {
    const auto table = std::make_shared<skeleton::BranchTable>(graph, *this, input);
    graph.on_host(table, table->inputs());
    return input;
}

}  // namespace volfilter
