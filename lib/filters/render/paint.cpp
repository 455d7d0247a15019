#include "filters/render/paint.hpp"

#include "filters/pictures/palette.hpp"
#include "frameworks/rows.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/smoothing.hpp"

namespace volfilter::render {
namespace {

class PaintStage final : public MapStage {
public:
    PaintStage(const Extent& volume, std::vector<std::uint32_t> palette)
        : volume_(volume), palette_(std::move(palette)) {}

    double cost(const Target& /*target*/) const override { return 100; }
    Region needs(std::size_t input, const Region& output) const override {
        return input == 0 ? with_halo(output, {1, 1, 1}, Border::nearest, volume_) : output;
    }
    std::vector<std::byte> table() const override { return to_table(palette_); }
    bool raises_flags() const override { return false; }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const Brick& labels = launch.inputs[0];
        const Brick& blurred = launch.inputs[1];
        frameworks::built_in(launch, "render/paint.cl", "paint")(
            frameworks::row_grid(launch.target, launch.region.extent), labels.memory, labels.shape,
            blurred.memory, blurred.shape, launch.output->memory, launch.output->shape,
            to_int3(launch.region.start), to_int3(launch.region.extent), launch.table);
    }

private:
    Extent volume_;
    std::vector<std::uint32_t> palette_;
};

}  // namespace

Node painted(Graph& graph, const Node& labels, const std::optional<Meaning::Colour>& colour) {
    using frameworks::Expression;
    const VolumeInfo& info = labels->info;
    const Node inside = frameworks::voxelwise(
        graph, (Expression(labels) > 0.0 || Expression(labels) < 0.0) * 255.0, labels, PixelType::uint8);
    // In the grid's own terms, whatever its shape in the world. A lone voxel still reaches all its
    // neighbours.
    const Node plain =
        graph.described_as(inside, {info.extent, PixelType::uint8, {}, info.times, info.channels});
    static constexpr Gaussian blur{.sigma = vox(1.3), .truncate = 3};
    const Node blurred = blur.lower(graph, plain);

    Meaning one_colour;
    if (colour) one_colour.label_colours[255] = *colour;
    return graph.map(std::make_shared<PaintStage>(
                         info.extent, pictures::palette_table(colour ? one_colour : info.meaning)),
                     {colour ? inside : labels, blurred},
                     {info.extent, PixelType::uint32, info.geometry, info.times, info.channels});
}

}  // namespace volfilter::render
