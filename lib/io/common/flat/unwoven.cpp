#include "io/common/flat/unwoven.hpp"

#include <algorithm>

#include "core/tiling.hpp"
#include "io/common/gather.hpp"
#include "stores/voxel_file.hpp"

namespace volfilter::io::flat {

Unwoven::Unwoven(BodyReader& reader, const VolumeInfo& info, const AxisOrder& order, const Steps& steps,
                 const std::filesystem::path& scratch)
    : reader_(reader),
      info_(info),
      steps_(steps),
      sizes_{info.extent.x, info.extent.y, info.extent.z, info.times, info.channels},
      block_(woven_block_bytes(info)),
      one_frame_(std::min(block_.size(), info.frame_bytes())),
      file_(File::scratch(scratch)) {
    for (const Axis axis : order) {
        if (steps[axis] <= block_.size()) cut_axis_ = axis;
    }
    run_ = std::min<std::int64_t>(block_.size() / steps[cut_axis_], sizes_[cut_axis_]);
    is_parted_.resize(block_at(info.bytes()));
}

std::uint64_t Unwoven::block_at(std::uint64_t offset) const {
    const std::int64_t size = sizes_[cut_axis_];
    const std::uint64_t places = offset / steps_[cut_axis_];
    return places / size * ceil_div(size, run_) + places % size / run_;
}

void Unwoven::read(std::int64_t frame, const Region& region, std::uint64_t first, const VoxelSpan& into) {
    const Extent& n = region.extent;
    for (std::int64_t z = 0; z < n.z; ++z, first += steps_[z_axis]) {
        const std::uint64_t last = block_at(first + (n.y - 1) * steps_[y_axis] + (n.x - 1) * steps_[x_axis]);
        // A stream would have to begin again for any block that it had passed over.
        for (auto number = reader_.is_random() ? block_at(first) : next_in_stream_; number <= last; ++number)
            part_block(number);
        next_in_stream_ = std::max(next_in_stream_, last + 1);
    }
    VoxelFile{file_, 0, info_}.read(frame, region, into);
}

void Unwoven::part_block(std::uint64_t number) {
    if (is_parted_[number]) return;
    const std::int64_t size = sizes_[cut_axis_];
    const std::uint64_t step = steps_[cut_axis_];
    const std::uint64_t runs = ceil_div(size, run_);
    const std::uint64_t offset = (number / runs * size + number % runs * run_) * step;
    std::array<std::int64_t, 5> start{};
    std::array<std::int64_t, 5> count{};
    for (const Axis axis : planar) {
        start[axis] = offset / steps_[axis] % sizes_[axis];
        count[axis] = steps_[axis] < step ? sizes_[axis] : 1;
    }
    count[cut_axis_] = std::min(run_, size - start[cut_axis_]);
    reader_.read_at(offset, std::span(block_).first(count[cut_axis_] * step));

    const Region region{{start[x_axis], start[y_axis], start[z_axis]},
                        {count[x_axis], count[y_axis], count[z_axis]}};
    const VoxelSpan voxels = VoxelSpan::packed(one_frame_.data(), info_.type, region.extent);
    for (std::int64_t channel = 0; channel < count[channel_axis]; ++channel) {
        for (std::int64_t time = 0; time < count[time_axis]; ++time) {
            gather(&block_[channel * steps_[channel_axis] + time * steps_[time_axis]],
                   {steps_[x_axis], steps_[y_axis], steps_[z_axis]}, voxels);
            const std::int64_t frame =
                (start[channel_axis] + channel) * info_.times + start[time_axis] + time;
            VoxelFile{file_, 0, info_}.write(frame, region, voxels);
        }
    }
    is_parted_[number] = true;
}

}  // namespace volfilter::io::flat
