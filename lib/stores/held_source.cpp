#include "stores/held_source.hpp"

#include <algorithm>

#include "volfilter/error.hpp"

namespace volfilter {

void HeldSource::hold(Volume part, const Index& start, std::int64_t first_frame) {
    if (part.empty() || part.type() != info_.type || first_frame + part.info().frames() > info_.frames() ||
        !info_.whole().contains({start, part.extent()})) {
        throw ArgumentError("a part must lie within its volume, and have the same type and frames");
    }
    const Region region{start, part.extent()};
    parts_.push_back({std::move(part), region, first_frame});
}

void HeldSource::read(std::int64_t frame, const Region& region, const VoxelSpan& into) {
    if (parts_.empty()) {
        throw ArgumentError(
            "it needs that volume whole before the work starts, so give it a file or an array in memory");
    }
    const auto has_frame = [&](const Part& part) {
        return frame >= part.first_frame && frame < part.first_frame + part.voxels.info().frames();
    };
    const bool is_covered = std::ranges::any_of(
        parts_, [&](const Part& part) { return has_frame(part) && part.region.contains(region); });
    for (std::int64_t z = 0; z < into.extent.z && !is_covered; ++z) {
        for (std::int64_t y = 0; y < into.extent.y; ++y)
            std::fill_n(into.row(y, z), into.row_bytes(), std::byte{});
    }
    for (const Part& part : parts_) {
        const Region common = intersection(region, part.region);
        if (common.empty() || !has_frame(part)) continue;
        copy_voxels(part.voxels.frame(frame - part.first_frame)
                        .part({common.start - part.region.start, common.extent}),
                    into.part({common.start - region.start, common.extent}));
    }
}

}  // namespace volfilter
