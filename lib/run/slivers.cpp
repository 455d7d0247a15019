#include "run/slivers.hpp"

#include <chrono>

#include "plan/estimate.hpp"
#include "plan/launches.hpp"
#include "run/right_of_way.hpp"

namespace volfilter {
namespace {

/// A half that reads nearly all that the whole does may also take nearly as long.
bool reads_much_less(const Region& half, const Region& whole, const Stage& stage) {
    return 10 * voxel_count(stage.needs(0, half).extent) <= 7 * voxel_count(stage.needs(0, whole).extent);
}

}  // namespace

void Slivers::cover(const Region& launch, const Stage& stage, const Target& target,
                    const std::function<void(const Region&)>& run) {
    using Clock = std::chrono::steady_clock;
    const double longest = target.device.info().kind == DeviceKind::cpu ? 8e-3 : 1.5e-3;
    if (seconds_per_voxel_ == 0) seconds_per_voxel_ = 4 * seconds_per_voxel(stage, target);
    for (std::vector open{launch}; !open.empty();) {
        const Region piece = open.back();
        open.pop_back();
        const auto voxels = static_cast<double>(voxel_count(piece.extent));
        const std::optional<Extent> half =
            voxels * seconds_per_voxel_ > longest ? half_a_launch(piece.extent, stage, target) : std::nullopt;
        const bool is_large = 16 * voxel_count(piece.extent) > voxel_count(launch.extent);
        if (half && (is_large || reads_much_less({piece.start, *half}, piece, stage))) {
            const Tiling halves{piece, *half};
            open.insert(open.end(), {halves[1], halves[0]});
            continue;
        }
        RightOfWay::give();
        const Clock::time_point start = Clock::now();
        run(piece);
        seconds_per_voxel_ = std::chrono::duration<double>(Clock::now() - start).count() / voxels;
    }
}

}  // namespace volfilter
