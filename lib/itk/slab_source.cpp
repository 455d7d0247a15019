#include "itk/slab_source.hpp"

#include <algorithm>
#include <cstring>

#include "platform/system.hpp"
#include "stores/voxel_file.hpp"

namespace volfilter::itk_module {

SlabSource::SlabSource(VolumeInfo info, std::int64_t slab_depth, std::size_t held_bytes, std::string scratch)
    : info_(std::move(info)),
      depth_(slab_depth),
      slabs_in_frame_((info_.extent.z + depth_ - 1) / depth_),
      held_bytes_(held_bytes),
      scratch_(std::move(scratch)) {}

Layout SlabSource::layout() const {
    const std::size_t slice = info_.frame_bytes() / info_.extent.z;
    return {.access = Access::chunked,
            .chunk = {info_.extent.x, info_.extent.y, depth_},
            .working_memory = held_bytes_ + slice * (depth_ * info_.channels + 1)};
}

void SlabSource::read(std::int64_t frame, const Region& region, const VoxelSpan& into) {
    const std::int64_t slabs = slabs_in_frame_ * info_.times;
    const bool parts = info_.channels > 1 && slabs > 1;
    for (std::int64_t z = region.start.z / depth_ * depth_; z < region.end().z; z += depth_) {
        const Slab slab{frame % info_.times, z, std::min(depth_, info_.extent.z - z)};
        const std::int64_t number = slab.time * slabs_in_frame_ + z / depth_;
        if (parts) {
            if (number >= std::ssize(is_parted_)) is_parted_.resize(number + 1);
            if (is_parted_[number]) continue;
            hold(slab, number);
            put_aside(slab);
            is_parted_[number] = true;
            if (++slabs_parted_ == slabs) release();
            continue;
        }
        hold(slab, number);
        if (slabs == 1) release();
        const std::int64_t first = std::max(z, region.start.z);
        const Extent extent{region.extent.x, region.extent.y,
                            std::min(z + slab.depth, region.end().z) - first};
        copy_held(frame / info_.times, {{region.start.x, region.start.y, first - z}, extent},
                  into.part({{0, 0, first - region.start.z}, extent}));
    }
    if (parts) VoxelFile{*parted_, 0, info_}.read(frame, region, into);
}

void SlabSource::hold(const Slab& slab, std::int64_t number) {
    if (held_ == number) return;
    held_ = -1;
    slab_.resize(info_.frame_bytes() / info_.extent.z * slab.depth * info_.channels);
    fetch(slab, slab_);
    held_ = number;
}

void SlabSource::copy_held(std::int64_t channel, const Region& part, const VoxelSpan& into) const {
    visit_type(info_.type, [&]<class T>(T) {
        const std::int64_t step = info_.channels * sizeof(T);
        for (std::int64_t z = 0; z < part.extent.z; ++z) {
            for (std::int64_t y = 0; y < part.extent.y; ++y) {
                const std::int64_t row = (part.start.z + z) * info_.extent.y + part.start.y + y;
                const std::byte* from =
                    &slab_[(row * info_.extent.x + part.start.x) * step + channel * sizeof(T)];
                std::byte* to = into.row(y, z);
                if (info_.channels == 1) {
                    std::memcpy(to, from, into.row_bytes());
                    continue;
                }
                for (std::int64_t x = 0, end = part.extent.x; x < end; ++x)
                    std::memcpy(to + x * sizeof(T), from + x * step, sizeof(T));
            }
        }
    });
}

void SlabSource::put_aside(const Slab& slab) {
    if (!parted_) parted_ = File::scratch(system::scratch_folder(scratch_));
    const Extent extent{info_.extent.x, info_.extent.y, 1};
    std::vector<std::byte> bytes(info_.frame_bytes() / info_.extent.z);
    const auto slice = VoxelSpan::packed(bytes.data(), info_.type, extent);
    for (std::int64_t channel = 0; channel < info_.channels; ++channel) {
        for (std::int64_t z = 0; z < slab.depth; ++z) {
            copy_held(channel, {{0, 0, z}, extent}, slice);
            VoxelFile{*parted_, 0, info_}.write(channel * info_.times + slab.time,
                                                {{0, 0, slab.z + z}, extent}, slice);
        }
    }
}

}  // namespace volfilter::itk_module
