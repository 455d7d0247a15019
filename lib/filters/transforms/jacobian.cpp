#include "filters/geometry/grids.hpp"
#include "filters/measurement/tally_reduction.hpp"
#include "filters/transforms/chain.hpp"
#include "filters/transforms/ramp.hpp"
#include "frameworks/rows.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/voxelwise.hpp"

namespace volfilter {
namespace {

class JacobianStage final : public frameworks::NeighbourhoodStage {
public:
    /// `Derivative` in jacobian.cl.
    struct Argument {
        std::array<std::array<float, 3>, 3> linear;
        std::array<std::array<float, 3>, 3> per_unit;
    };

    JacobianStage(const Extent& volume, const Argument& argument)
        : NeighbourhoodStage(volume, {1, 1, 1}, Border::nearest), argument_(argument) {}

    double cost(const Target& /*target*/) const override { return 120; }
    bool samples() const override { return false; }
    bool raises_flags() const override { return false; }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const std::vector<Brick>& in = launch.inputs;
        frameworks::built_in(launch, "transforms/jacobian.cl", "jacobian", {},
                             {kernel_struct<Argument>("Derivative")})(
            frameworks::row_grid(launch.target, launch.region.extent), in[0].memory, in[0].shape,
            in[1].memory, in[1].shape, in[2].memory, in[2].shape, launch.output->memory, launch.output->shape,
            to_int3(launch.region.start), to_int3(launch.region.extent), argument_);
    }

private:
    Argument argument_;
};

// Both of these give where each voxel goes, as an index of its own grid. That has the determinant of the
// same map in the world.

frameworks::Resampling points_of_field(Graph& graph, const Node& field) {
    using transforms::World;
    const VolumeInfo& info = field->info;
    if (info.channels == 1 && info.times == 1)
        throw VolumeError(
            "jacobian: the input is no displacement field; for a transform on its grid, give --of");
    transforms::require_field(graph, info);
    const World world = info.metadata.contains("world.true") ? World::lps : World::itk;
    frameworks::Displacement moves{{}, {}, {}, grids::world_to_index({transforms::to_point(world, info)})};
    for (int i = 0; i < 3; ++i) {
        moves.components[i] = i < info.channels
                                  ? Cast{PixelType::float32}.lower(graph, graph.channel(field, i))
                                  : moves.components[0];
    }
    for (auto& row : moves.to_voxels) row[2] = info.channels == 3 ? row[2] : 0;
    return {.to_input = grids::identity, .displacement = moves};
}

frameworks::Resampling points_of_chain(const transforms::Chain& chain, const VolumeInfo& grid) {
    using transforms::World;
    if (chain.first_world() == World::fsl || chain.last_world() == World::fsl)
        throw ArgumentError("FLIRT's matrix refers to a second volume, so it has no Jacobian by itself");
    transforms::Trace trace = chain.start(grid);
    chain.follow(trace);
    return trace.points(grids::world_to_index({transforms::to_point(chain.last_world(), grid)}));
}

Value<Numbers> count_of(Graph& graph, const Node& mask) {
    const Selection selection(graph, mask, std::nullopt, false);
    const MomentWords words(mask->info.type);
    const auto moments = std::make_shared<TallyReduction>(
        selection, TallyReduction::Program{
                       "measurement/stats.cl", words.options(), {MomentWords::maxima, words.size()}});
    return graph.derive(
        [words](const TallyReduction& all) {
            return Numbers{static_cast<double>(Moments(words, all.total_of(0)).sum)};
        },
        graph.reduce(moments, selection.nodes()));
}

}  // namespace

void Jacobian::declare(Declaration<Jacobian>& step) {
    step.name = "jacobian";
    step.family = "Geometry";
    step.summary = "Shows where a transform stretches, squeezes and folds";
    step.definition =
        "The determinant of the derivative of p + field(p) in the world, where the input is a displacement "
        "field as warp takes it. With --of it is that of any transform, on the input's grid. Above 1, the "
        "moving volume is the larger there; at or below 0 the transform folds, and those voxels are counted. "
        "Differences are central, and one-sided at the edges, as in numpy.gradient. Gives float32.";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.example = "jacobian --of 1Warp.nii.gz --log";
    step.option("log", &Jacobian::log, "Gives the natural logarithm, which is not finite where it folds");
    step.option("of", &Jacobian::of, "A transform, as the step transform takes it");
    step.option("then", &Jacobian::then, "The next one; it may be repeated");
    step.option("convention", &Jacobian::convention, "What a bare matrix means");
    step.result<Numbers>("folded", "The voxels whose determinant is at or below 0");
}

Node Jacobian::lower(Graph& graph, const Node& input) const {
    using frameworks::Expression;
    if (!of && (convention || !then.empty())) throw ArgumentError("--then and --convention go with --of");
    const VolumeInfo& info = input->info;
    frameworks::Resampling points{};
    if (of) {
        std::vector<Transform::Matrix> members = then;
        members.insert(members.begin(), *of);
        const transforms::Chain chain(graph, std::move(members), convention);
        chain.result_for(info);  // which throws if the input has no place for it
        points = points_of_chain(chain, info);
    } else {
        points = points_of_field(graph, input);
    }

    const auto& rest = points.displacement;
    JacobianStage::Argument argument{};
    for (std::size_t i = 0; i < 9; ++i) {
        argument.linear[i / 3][i % 3] = static_cast<float>(points.to_input[i / 3][i % 3]);
        if (rest) argument.per_unit[i / 3][i % 3] = static_cast<float>(rest->to_voxels[i / 3][i % 3]);
    }
    const Node determinants =
        graph.map(std::make_shared<JacobianStage>(info.extent, argument),
                  rest ? std::vector(rest->components.begin(), rest->components.end())
                       : std::vector(3, transforms::ramp(graph, info, {})),
                  frameworks::with_values(info.of_channel(0).of_time(0), PixelType::float32));
    graph.give("folded", count_of(graph, frameworks::voxelwise(graph, Expression(determinants) <= 0.0,
                                                               determinants, PixelType::uint8)));
    return log ? frameworks::voxelwise(graph, Expression::function("log", determinants), determinants,
                                       PixelType::float32)
               : determinants;
}

}  // namespace volfilter
