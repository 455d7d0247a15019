#include "filters/pictures/plane_sampling.hpp"

#include <fmt/core.h>

#include "filters/pictures/band.hpp"
#include "frameworks/resample_points.hpp"
#include "frameworks/wide/codes.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::pictures {
namespace {

using frameworks::SamplePoints;

/// Of a CPU's work-item. It is nearly square, so that its voxels stay in the cache at any angle.
constexpr Extent plane_tile{64, 32, 1};

/// The points as a grid whose z runs through the slab.
SamplePoints points_of(const Plane& plane, const PlaneSampling& how, const Extent& volume, PixelType type) {
    Affine to_input = plane.to_input;
    for (int axis = 0; axis < 3; ++axis) {
        to_input[axis][2] = plane.sample_step[axis];
        to_input[axis][3] -= plane.sample_step[axis] * static_cast<double>(plane.samples - 1) / 2;
    }
    return {{to_input, how.interpolation, how.fill},
            volume,
            {{plane.extent.x, plane.extent.y, plane.samples}, type}};
}

class PlaneStage final : public MapStage {
public:
    PlaneStage(SamplePoints points, std::int64_t samples, const PlaneSampling& how)
        : points_(std::move(points)), samples_(samples), how_(how) {}

    double cost(const Target& /*target*/) const override {
        return (how_.interpolation == Interpolation::label ? 250 : 100) * static_cast<double>(samples_);
    }
    bool raises_flags() const override { return false; }
    bool samples() const override { return true; }
    bool writes_textures() const override { return true; }
    Region needs(std::size_t /*input*/, const Region& output) const override {
        return points_.needs_wherever({output.start, {output.extent.x, output.extent.y, samples_}});
    }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const Brick& in = launch.inputs[0];
        const char* method = how_.interpolation == Interpolation::linear  ? "LINEAR"
                             : how_.interpolation == Interpolation::label ? "LABEL"
                                                                          : "NEAREST";
        const bool is_long = in.shape.slice_pitch * in.shape.extent[2] >= std::int64_t{1} << 31;
        const Kernel kernel =
            frameworks::built_in(launch, "pictures/slice.cl", "slice",
                                 fmt::format("-D{} -DTILE_WIDTH={} -DTILE_HEIGHT={}{}", method, plane_tile.x,
                                             plane_tile.y, is_long ? " -DLONG_OFFSETS" : ""),
                                 {kernel_struct<SamplePoints::Argument>("Sampling")});
        const Extent tile = launch.target.uses_cpu_schedule() ? plane_tile : Extent{1, 1, 1};
        kernel(frameworks::tile_grid(launch, tile), in.memory, in.shape, launch.output->memory,
               launch.output->shape, to_int3(launch.region.start), to_int3(launch.region.extent),
               points_.argument(0), samples_, how_.mode);
    }

private:
    SamplePoints points_;
    std::int64_t samples_;
    PlaneSampling how_;
};

}  // namespace

bool lies_between_voxels(const Plane& plane, const Extent& volume) {
    return points_of(plane, {}, volume, PixelType::uint8).spans_any();
}

Node sample_plane(Graph& graph, const Node& volume, const Plane& plane, const PlaneSampling& how,
                  VolumeInfo result) {
    result.validate();
    frameworks::require_fill(Border::constant, how.fill, result.type, true);
    const Node input = band_around(graph, volume, plane);
    if (!is_native(input->info.type)) {
        if (plane.samples == 1)
            return frameworks::resample(graph, input, {plane.to_input, how.interpolation, how.fill}, result);
        const frameworks::wide::Codes codes(graph, {input}, how.fill);
        result.type = codes[0]->info.type;
        return codes.decoded(
            graph, sample_plane(graph, codes[0], plane, {how.interpolation, how.mode, codes.fill()}, result));
    }
    const SamplePoints points = points_of(plane, how, input->info.extent, result.type);
    return graph.map(std::make_shared<PlaneStage>(points, plane.samples, how), {input}, std::move(result));
}

}  // namespace volfilter::pictures
