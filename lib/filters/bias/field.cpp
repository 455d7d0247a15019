#include "filters/bias/field.hpp"

#include "frameworks/rows.hpp"

namespace volfilter::bias {
namespace {

struct Placement {
    std::array<float, 3> origin;
    std::array<float, 3> scale;
};

/// Takes the control points and, if it is to divide, the volume.
class FieldStage final : public MapStage {
public:
    explicit FieldStage(const SplineGrid& spline) : controls_(spline.controls()) {
        for (int axis = 0; axis < 3; ++axis) {
            placement_.origin.at(axis) = static_cast<float>(spline.axes[axis].origin);
            placement_.scale.at(axis) = static_cast<float>(spline.axes[axis].scale);
        }
    }

    double cost(const Target& /*target*/) const override { return 30; }
    bool raises_flags() const override { return false; }
    Region needs(std::size_t input, const Region& output) const override {
        return input == 0 ? Region{{}, controls_} : output;
    }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const Brick& controls = launch.inputs.front();
        const Brick& input = launch.inputs.back();
        frameworks::built_in(launch, "bias/field.cl", "apply_field", {},
                             {kernel_struct<Placement>("Placement")})(
            frameworks::row_grid(launch.target, launch.region.extent), controls.memory, controls.shape,
            input.memory, input.shape, launch.output->memory, launch.output->shape,
            to_int3(launch.region.start), to_int3(launch.region.extent), placement_,
            launch.inputs.size() - 1);
    }

private:
    Extent controls_;
    Placement placement_{};
};

}  // namespace

Node field_of(Graph& graph, const Node& controls, const SplineGrid& spline, const VolumeInfo& like) {
    VolumeInfo info{like.extent, PixelType::float32, like.geometry, 1, like.channels};
    info.readers = like.readers;
    info.meaning.frame_of_reference = like.meaning.frame_of_reference;
    info.meaning.channel_names = like.meaning.channel_names;
    return graph.map(std::make_shared<FieldStage>(spline), {controls}, info);
}

Node divided_by_field(Graph& graph, const Node& controls, const SplineGrid& spline, const Node& input) {
    return graph.map(std::make_shared<FieldStage>(spline), {controls, input},
                     frameworks::with_values(input->info, PixelType::float32));
}

}  // namespace volfilter::bias
