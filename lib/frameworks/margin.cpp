#include "frameworks/margin.hpp"

#include <algorithm>

#include "frameworks/rows.hpp"

namespace volfilter::frameworks {
namespace {

/// Adds a margin from the border, or with a negative one takes it off again.
class MarginStage final : public MapStage {
public:
    MarginStage(const Extent& margin, Border border, double fill, const Extent& volume)
        : shift_(Index{} - margin), border_(border), fill_(static_cast<float>(fill)), volume_(volume) {}

    double cost(const Target& /*target*/) const override { return 40; }
    bool samples() const override { return true; }
    bool writes_textures() const override { return true; }

    /// The border reads no further inside the volume than the margin is wide.
    Region needs(std::size_t /*input*/, const Region& output) const override {
        Region region{output.start + shift_, output.extent};
        for (int axis = 0; axis < 3; ++axis) {
            const std::int64_t first = region.start[axis];
            const std::int64_t last = region.end()[axis] - 1;
            const std::int64_t edge = volume_[axis] - 1;
            region.start[axis] = std::max<std::int64_t>(std::min(first, 2 * edge - last), 0);
            region.extent[axis] = std::min(std::max(last, -first), edge) + 1 - region.start[axis];
        }
        return region;
    }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const Brick& in = launch.inputs.front();
        built_in(launch, "frameworks/shift.cl", "shifted")(
            row_grid(launch.target, launch.region.extent), in.memory, in.shape, launch.output->memory,
            launch.output->shape, to_int3(launch.region.start), to_int3(launch.region.extent),
            to_int3(shift_), border_, fill_);
    }

private:
    Index shift_;
    Border border_;
    float fill_;
    Extent volume_;
};

}  // namespace

Node with_margin(Graph& graph, const Node& input, const Extent& margin, Border border, double fill) {
    const VolumeInfo& info = input->info;
    return graph.map(
        std::make_shared<MarginStage>(margin, border, fill, info.extent), {input},
        {info.extent + margin + margin, PixelType::float32, info.geometry, info.times, info.channels});
}

Node without_margin(Graph& graph, const Node& wide, const VolumeInfo& output) {
    const Extent both = output.extent - wide->info.extent;
    return graph.map(std::make_shared<MarginStage>(Extent{both.x / 2, both.y / 2, both.z / 2},
                                                   Border::nearest, 0, wide->info.extent),
                     {wide}, output);
}

}  // namespace volfilter::frameworks
