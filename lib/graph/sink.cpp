#include "volfilter/sink.hpp"

#include <fmt/core.h>

#include "platform/recycling.hpp"
#include "volfilter/error.hpp"

namespace volfilter {
namespace {

class SliceSink final : public Sink {
public:
    explicit SliceSink(SliceWriter write_slice) : write_slice_(std::move(write_slice)) {}

    void begin(const VolumeInfo& info) override {
        slice_ = {{info.extent.x, info.extent.y, 1}, info.type};
        held_ = {};
    }
    Layout layout() const override {
        return {.access = Access::sequential, .working_memory = slice_.bytes()};
    }

    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        for (std::int64_t z = 0; z < region.extent.z; ++z) {
            const ConstVoxelSpan from = voxels.part({{0, 0, z}, {region.extent.x, region.extent.y, 1}});
            if (from.extent == slice_.extent && from.is_packed()) {
                write_slice_(frame, region.start.z + z, from);
                continue;
            }
            if (held_.empty()) held_ = Volume(slice_);
            copy_voxels(from, held_.mutable_frame(0).part({{0, region.start.y, 0}, from.extent}));
            if (region.end().y == slice_.extent.y) write_slice_(frame, region.start.z + z, held_.frame(0));
        }
    }

private:
    SliceWriter write_slice_;
    VolumeInfo slice_;
    Volume held_;  // the slice whose rows are arriving a few at a time
};

std::string describe(const VolumeInfo& info) {
    return fmt::format("{} {} in {} frame(s)", to_string(info.extent), to_string(info.type), info.frames());
}

}  // namespace

Loan<VoxelSpan> Sink::lend_for_writing(std::int64_t /*frame*/, const Region& /*region*/) {
    throw ArgumentError("a sink whose layout offers lending must override lend_for_writing()");
}

void VolumeSink::begin(const VolumeInfo& info) {
    if (volume_.empty()) {
        volume_ = recycling::volume(info);
        return;
    }
    if (volume_.is_read_only())
        throw ArgumentError("the output volume is a view of const memory", {.parameter = "output"});
    if (volume_.extent() != info.extent || volume_.type() != info.type ||
        volume_.info().frames() != info.frames()) {
        throw ArgumentError(fmt::format("the output volume is {}, but the result is {}",
                                        describe(volume_.info()), describe(info)),
                            {.parameter = "output"});
    }
    volume_ = volume_.with_info(info);
}

Layout VolumeSink::layout() const {
    return {.lending = volume_.storage() == Storage::pinned ? Lending::pinned : Lending::memory};
}

void VolumeSink::write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) {
    copy_voxels(voxels, lend_for_writing(frame, region).voxels);
}

Loan<VoxelSpan> VolumeSink::lend_for_writing(std::int64_t frame, const Region& region) {
    return {volume_.mutable_frame(frame).part(region), volume_.owner()};
}

std::shared_ptr<Sink> slice_sink(SliceWriter write_slice) {
    return std::make_shared<SliceSink>(std::move(write_slice));
}

}  // namespace volfilter
