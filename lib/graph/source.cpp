#include "volfilter/source.hpp"

#include "volfilter/error.hpp"
#include "volfilter/pipeline.hpp"
#include "volfilter/sink.hpp"

namespace volfilter {
namespace {

class VolumeSource final : public Source {
public:
    explicit VolumeSource(Volume volume) : volume_(std::move(volume)) {
        if (volume_.empty()) throw ArgumentError("the input volume is empty");
    }

    const VolumeInfo& info() const override { return volume_.info(); }
    Layout layout() const override {
        return {.lending = volume_.storage() == Storage::pinned ? Lending::pinned : Lending::memory};
    }
    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        copy_voxels(volume_.frame(frame).part(region), into);
    }
    Loan<ConstVoxelSpan> lend(std::int64_t frame, const Region& region) override {
        return {volume_.frame(frame).part(region), volume_.owner()};
    }

private:
    Volume volume_;
};

class SliceSource final : public Source {
public:
    SliceSource(VolumeInfo info, SliceReader read_slice)
        : info_(std::move(info)), read_slice_(std::move(read_slice)) {
        info_.validate();
    }

    const VolumeInfo& info() const override { return info_; }
    Layout layout() const override {
        return {.access = Access::sequential, .working_memory = info_.frame_bytes() / info_.extent.z};
    }

    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        const Extent slice{info_.extent.x, info_.extent.y, 1};
        for (std::int64_t z = 0; z < region.extent.z; ++z) {
            const VoxelSpan to = into.part({{0, 0, z}, {region.extent.x, region.extent.y, 1}});
            if (to.extent == slice && to.is_packed()) {
                read_slice_(frame, region.start.z + z, to);
                continue;
            }
            if (held_.empty()) held_ = Volume(slice, info_.type);
            if (region.start.y == 0) read_slice_(frame, region.start.z + z, held_.mutable_frame(0));
            copy_voxels(held_.frame(0).part({{0, region.start.y, 0}, to.extent}), to);
        }
    }

private:
    VolumeInfo info_;
    SliceReader read_slice_;
    Volume held_;  // the slice whose rows are being asked for a few at a time
};

}  // namespace

Loan<ConstVoxelSpan> Source::lend(std::int64_t /*frame*/, const Region& /*region*/) {
    throw ArgumentError("a source whose layout offers lending must override lend()");
}

std::shared_ptr<Source> as_source(Volume volume) {
    return std::make_shared<VolumeSource>(std::move(volume));
}

std::shared_ptr<Source> slice_source(VolumeInfo info, SliceReader read_slice) {
    return std::make_shared<SliceSource>(std::move(info), std::move(read_slice));
}

Volume read(const std::shared_ptr<Source>& source) {
    const auto sink = std::make_shared<VolumeSink>();
    Pipeline().run(source, sink);
    return sink->volume();
}

}  // namespace volfilter
