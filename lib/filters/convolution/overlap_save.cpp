#include <fmt/core.h>

#include <algorithm>

#include "filters/convolution/blocks.hpp"
#include "filters/convolution/convolution.hpp"
#include "filters/convolution/fft.hpp"
#include "frameworks/rows.hpp"

namespace volfilter::convolution {
namespace {

/// On a GPU each shape of block is compiled for some seconds, so there are few sides to choose from.
constexpr std::array<std::int64_t, 14> block_sides{16,  32,  48,  64,  96,   128,  192,
                                                   256, 384, 512, 768, 1024, 1536, 2048};

/// The side whose blocks cover `length` outputs with the least work, among those up to the first that is
/// `ample`.
std::int64_t block_side(std::int64_t length, std::int64_t taps, std::int64_t ample) {
    const auto work = [&](std::int64_t side) { return ceil_div(length, side - taps + 1) * side; };
    std::int64_t best = 0;
    for (const std::int64_t side : block_sides) {
        if (side >= taps && (best == 0 || work(side) <= work(best))) best = side;
        if (side >= ample || (best != 0 && best - taps + 1 >= length)) break;
    }
    return best;
}

/// Larger blocks waste less on their overlap, but four of the usual ones must fit any budget.
Extent block_for(const Footprint& footprint, bool large) {
    const Extent size = footprint.size();
    const bool flat = size.z == 1;
    Extent block{1, 1, 1};
    for (int axis = 0; axis < (flat ? 2 : 3); ++axis) {
        const std::int64_t usual = flat ? 512 : std::clamp<std::int64_t>(3 * size[axis], 64, 128);
        const std::int64_t ample = !large ? usual : flat ? 2048 : 256;
        block[axis] = block_side(footprint.volume[axis], size[axis], std::max(ample, 2 * size[axis]));
    }
    return block;
}

/// A GPU takes as long to launch a block's kernels as to transform so many voxels.
constexpr std::int64_t voxels_of_launches = 3'000'000;

/// On either path, since POCL neither vectorises VkFFT's kernels nor, in version 7.1, compiles them right.
bool is_cpu(const Target& target) {
    return target.device.info().kind == DeviceKind::cpu;
}

class OverlapSaveStage final : public MapStage, private OverlapSave {
public:
    explicit OverlapSaveStage(OverlapSave blocks)
        : OverlapSave(std::move(blocks)), large_(block_for(footprint, true)) {}

    double cost(const Target& target) const override {
        return (is_cpu(target) ? 200 : 600) * static_cast<double>(voxel_count(block)) /
               static_cast<double>(voxel_count(piece));
    }
    std::vector<AnyValue> values() const override { return {footprint.weights->values}; }
    std::size_t table_bytes() const override { return in_pairs::table_floats(*this) * sizeof(float); }
    std::vector<std::byte> table() const override {
        std::vector<float> values = footprint.values();
        in_pairs::extend_table(*this, values);
        return to_table(values);
    }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        if (is_cpu(target)) return in_pairs::scratch(*this);
        const bool is_ample = 3 * voxel_count(extent) >= voxel_count(large_);
        return 2 * std::max(Fft::bytes_for(block), is_ample ? Fft::bytes_for(large_) : 0);
    }
    Region needs(std::size_t /*input*/, const Region& output) const override {
        return with_halo(output, footprint.reach, footprint.border, footprint.volume);
    }

    void run(const Launch& launch) const override {
        if (is_cpu(launch.target)) {
            const Target by_pointers{launch.target.device, Path::buffer};
            return in_pairs::run(
                *this, {by_pointers, launch.region, launch.time, launch.channel, launch.inputs, launch.output,
                        launch.scratch, launch.table, launch.flags});
        }
        const auto work = [&](const Extent& shape) {
            return pieces_of(launch, shape).size() * std::max(voxel_count(shape), voxels_of_launches);
        };
        const bool has_room = launch.scratch.bytes() >= 2 * Fft::bytes_for(large_);
        run_in_blocks(launch, has_room && work(large_) < work(block) ? large_ : block);
    }

    void on_flags(std::uint32_t /*flags*/, Messages& /*messages*/) const override {
        throw VolumeError(
            fmt::format("{}: the FFT met NaN, an infinity or values so large that its sums pass 3e38, and "
                        "would spread that; replace those first, or use --method direct",
                        footprint.weights->step));
    }

private:
    Tiling pieces_of(const Launch& launch, const Extent& shape) const {
        return {launch.region, shape - footprint.reach - footprint.reach};
    }

    void run_in_blocks(const Launch& launch, const Extent& shape) const {
        const auto kernel = [&](const char* name) {
            return frameworks::built_in(launch, "convolution/blocks.cl", name);
        };
        const Device& device = launch.target.device;
        const std::shared_ptr<Fft> fft = Fft::of(device, shape);
        const Grid grid = frameworks::row_grid(launch.target, shape);
        const Int3 sides = to_int3(shape);
        const RawBuffer& scratch = launch.scratch;

        const Extent size = footprint.size();
        kernel("place_weights")(grid, launch.table, footprint.weights->frame_for(launch) * voxel_count(size),
                                to_int3(size), sides, scratch);
        fft->forward(device, scratch);
        kernel("keep_spectrum")(grid, 1 / static_cast<float>(voxel_count(shape)), sides, scratch);

        const Kernel place_input = kernel("place_input");
        const Kernel multiply = kernel("multiply");
        const Kernel take_output = kernel("take_output");
        const Brick& in = launch.inputs.front();
        const Tiling pieces = pieces_of(launch, shape);
        for (std::int64_t i = 0; i < pieces.size(); ++i) {
            const Region own = pieces[i];
            const Region read = own.grown(footprint.reach);
            place_input(grid, in.memory, in.shape, to_int3(read.start), to_int3(read.extent),
                        footprint.border, fill, sides, scratch);
            fft->forward(device, scratch);
            multiply(grid, sides, scratch);
            fft->backward(device, scratch);
            take_output(grid, launch.output->memory, launch.output->shape, to_int3(own.start),
                        to_int3(own.extent), sides, scratch, launch.flags);
        }
    }

    Extent large_;
};

}  // namespace

std::shared_ptr<const MapStage> fft_stage(const Footprint& footprint, double fill) {
    const Extent block = block_for(footprint, false);
    return std::make_shared<OverlapSaveStage>(
        OverlapSave{footprint, static_cast<float>(fill), block, block - footprint.reach - footprint.reach});
}

}  // namespace volfilter::convolution
