#include "filters/skeleton/label_distance.hpp"

#include <algorithm>
#include <cmath>

#include "frameworks/words.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::skeleton {
namespace {

/// `Search` in label_distance.cl.
struct Search {
    std::int32_t axis;
    float weight;
    float scale;
    std::uint32_t magnitude;
};

/// Takes the labels and, after the first axis, the squares so far.
class LineSearch final : public MapStage {
public:
    LineSearch(const Extent& volume, const Search& search, Parting parting)
        : volume_(volume), search_(search), parting_(std::move(parting)) {}

    double cost(const Target& /*target*/) const override { return 100; }
    bool raises_flags() const override { return false; }
    std::vector<AnyValue> values() const override { return {parting_.value()}; }
    Extent grain() const override {
        Extent line{std::min<std::int64_t>(32, volume_.x), 1, 1};
        line[search_.axis] = volume_[search_.axis];
        return line;
    }

    void rehearse(const Launch& launch) const override {
        if (parting_.is_sure()) kernel_of(launch);
    }
    void run(const Launch& launch) const override {
        if (!parting_.by_value(launch.time, launch.channel)) return;
        const Brick& labels = launch.inputs.front();
        const Brick& squares = launch.inputs.back();
        const Extent& box = launch.region.extent;
        kernel_of(launch)(frameworks::word_grid(launch.target, {32 * box.x, box.y, box.z}), labels.memory,
                          labels.shape, squares.memory, squares.shape, launch.output->memory,
                          launch.output->shape, to_int3(launch.region.start), to_int3(box), search_);
    }

private:
    static Kernel kernel_of(const Launch& launch) {
        return frameworks::mask_kernel(launch, "skeleton/label_distance.cl", "search_lines",
                                       launch.inputs.front().type, {}, {kernel_struct<Search>("Search")});
    }

    Extent volume_;
    Search search_;
    Parting parting_;
};

}  // namespace

Node distance_within_labels(Graph& graph, const Figures& figures, const Vec3<double>& spacing) {
    const VolumeInfo& info = figures.voxels()->info;
    // In steps of the finest axis, the squares of an isotropic volume are whole numbers, and so exact.
    double finest = voxel_count(info.extent) == 1 ? 1 : HUGE_VAL;
    for (int axis = 0; axis < 3; ++axis)
        finest = info.extent[axis] > 1 ? std::min(finest, spacing[axis]) : finest;
    std::vector inputs{figures.voxels()};
    for (const int axis : {2, 1, 0}) {
        const Search search{axis, static_cast<float>(std::pow(spacing[axis] / finest, 2)),
                            axis == 0 ? static_cast<float>(finest) : 0,
                            frameworks::magnitude_bits(info.type)};
        inputs = {figures.voxels(),
                  graph.map(std::make_shared<LineSearch>(info.extent, search, figures.parting), inputs,
                            frameworks::with_values(info, PixelType::float32))};
    }
    return inputs.back();
}

}  // namespace volfilter::skeleton
