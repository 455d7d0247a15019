#include <fmt/core.h>

#include <algorithm>

#include "filters/convolution/convolution.hpp"
#include "filters/convolution/fft.hpp"
#include "filters/skeletons/rows.hpp"

namespace volfilter::convolution {
namespace {

/// Each shape of block is compiled for some seconds, so there are few sides to choose from.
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

/// Larger blocks waste less on their overlap, but two of them must fit any budget.
Extent block_for(const Footprint& footprint) {
    const Extent size = footprint.size();
    const bool flat = size.z == 1;
    Extent block{1, 1, 1};
    for (int axis = 0; axis < (flat ? 2 : 3); ++axis) {
        const std::int64_t usual = flat ? 512 : std::clamp<std::int64_t>(3 * size[axis], 64, 128);
        block[axis] = block_side(footprint.volume[axis], size[axis], std::max(usual, 2 * size[axis]));
    }
    return block;
}

/// Cuts each launch into pieces that, with their halo, fit one block. The circular convolution of such a
/// block holds the piece's outputs in its corner.
class OverlapSaveStage final : public MapStage {
public:
    OverlapSaveStage(Footprint footprint, double fill)
        : footprint_(std::move(footprint)),
          fill_(static_cast<float>(fill)),
          block_(block_for(footprint_)),
          piece_(block_ - footprint_.reach - footprint_.reach) {}

    double cost(const Target& /*target*/) const override {
        return 600 * static_cast<double>(voxel_count(block_)) / static_cast<double>(voxel_count(piece_));
    }
    bool samples() const override { return true; }
    std::vector<std::byte> table() const override { return to_table(footprint_.values()); }
    std::size_t scratch(const Target& /*target*/, const Extent& /*extent*/) const override {
        return 2 * Fft::bytes_for(block_);
    }
    Region needs(std::size_t /*input*/, const Region& output) const override {
        return with_halo(output, footprint_.reach, footprint_.border, footprint_.volume);
    }

    void run(const Launch& launch) const override {
        const auto kernel = [&](const char* name) {
            return skeletons::built_in(launch, "convolution/blocks.cl", name);
        };
        const Device& device = launch.target.device;
        const std::shared_ptr<Fft> fft = Fft::of(device, block_);
        const Grid grid = skeletons::row_grid(launch.target, block_);
        const Int3 block = to_int3(block_);
        const RawBuffer& scratch = launch.scratch;

        const Extent size = footprint_.size();
        kernel("place_weights")(grid, launch.table, footprint_.weights->frame_for(launch) * voxel_count(size),
                                to_int3(size), block, scratch);
        fft->forward(device, scratch);
        kernel("keep_spectrum")(grid, 1 / static_cast<float>(voxel_count(block_)), block, scratch);

        const Kernel place_input = kernel("place_input");
        const Kernel multiply = kernel("multiply");
        const Kernel take_output = kernel("take_output");
        const Brick& in = launch.inputs.front();
        const Tiling pieces{launch.region, piece_};
        for (std::int64_t i = 0; i < pieces.size(); ++i) {
            const Region piece = pieces[i];
            const Region read = piece.grown(footprint_.reach);
            place_input(grid, in.memory, in.shape, to_int3(read.start), to_int3(read.extent),
                        footprint_.border, fill_, block, scratch);
            fft->forward(device, scratch);
            multiply(grid, block, scratch);
            fft->backward(device, scratch);
            take_output(grid, launch.output->memory, launch.output->shape, to_int3(piece.start),
                        to_int3(piece.extent), block, scratch, launch.flags);
        }
    }

    void on_flags(std::uint32_t /*flags*/, Messages& /*messages*/) const override {
        throw Error(
            fmt::format("{}: the FFT met NaN or an infinity, and would spread it; replace those first, or "
                        "use --method direct",
                        footprint_.weights->step));
    }

private:
    Footprint footprint_;
    float fill_;
    Extent block_;
    Extent piece_;
};

}  // namespace

std::shared_ptr<const MapStage> fft_stage(const Footprint& footprint, double fill) {
    return std::make_shared<OverlapSaveStage>(footprint, fill);
}

}  // namespace volfilter::convolution
