#include "filters/transforms/ramp.hpp"
#include "filters/transforms/trace.hpp"
#include "frameworks/rows.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::transforms {
namespace {

class SplineStage final : public MapStage {
public:
    /// `Spline` in spline.cl.
    struct Argument {
        std::array<std::array<float, 4>, 3> to_index;
        std::array<std::array<float, 3>, 3> per_unit;
        Int3 side;
        Int3 order;
        std::int32_t slope_axis;
    };

    SplineStage(Volume coefficients, int component, const Argument& argument)
        : coefficients_(std::move(coefficients)), component_(component), argument_(argument) {}

    double cost(const Target& /*target*/) const override { return 300; }
    bool raises_flags() const override { return false; }
    /// The kernel reads four coefficients at a time, whatever the order.
    std::size_t table_bytes() const override {
        return coefficients_.info().frame_bytes() + 3 * sizeof(float);
    }
    std::vector<std::byte> table() const override {
        std::vector<std::byte> bytes(table_bytes());
        std::copy_n(coefficients_.frame(component_).data, coefficients_.info().frame_bytes(), bytes.begin());
        return bytes;
    }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const std::vector<Brick>& in = launch.inputs;
        frameworks::built_in(launch, "transforms/spline.cl", "spline_at", {},
                             {kernel_struct<Argument>("Spline")})(
            frameworks::row_grid(launch.target, launch.region.extent), in[0].memory, in[0].shape,
            in[1].memory, in[1].shape, in[2].memory, in[2].shape, launch.output->memory, launch.output->shape,
            to_int3(launch.region.start), to_int3(launch.region.extent), launch.table, argument_);
    }

private:
    Volume coefficients_;
    int component_;
    Argument argument_;
};

}  // namespace

Node spline_at(Graph& graph, const Link& spline, int component, const frameworks::Resampling& points,
               const VolumeInfo& grid, std::optional<int> slope_axis) {
    const VolumeInfo& info = spline.vectors.info();
    if (voxel_count(info.extent) >= std::int64_t{1} << 30)
        throw VolumeError("transform: a B-spline has at most a billion coefficients along each dimension");
    const auto& rest = points.displacement;
    SplineStage::Argument argument{{}, {}, to_int3(info.extent), {}, slope_axis.value_or(-1)};
    for (int axis = 0; axis < info.channels; ++axis) {
        argument.order[axis] = spline.spline_order;
        for (int i = 0; i < 4; ++i) argument.to_index[axis][i] = static_cast<float>(points.to_input[axis][i]);
        for (int i = 0; rest && i < 3; ++i)
            argument.per_unit[axis][i] = static_cast<float>(rest->to_voxels[axis][i]);
    }
    return graph.map(std::make_shared<SplineStage>(spline.vectors, component, argument),
                     rest ? std::vector(rest->components.begin(), rest->components.end())
                          : std::vector(3, ramp(graph, grid, {})),
                     grid);
}

}  // namespace volfilter::transforms
