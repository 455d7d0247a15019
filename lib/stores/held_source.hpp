#pragma once

#include <vector>

#include "graph/sampled.hpp"

namespace volfilter {

/// A volume of which only some parts are at hand. The rest reads as zero: a brick may ask for a voxel more
/// than it uses.
class HeldSource final : public Source, public CanBeSampled {
public:
    /// By default it counts as chunked, so that no step asks for long, thin parts.
    explicit HeldSource(VolumeInfo info, Access access = Access::chunked)
        : info_(std::move(info)), access_(access) {}

    /// `part` is the volume's frames from `first_frame` on, and its voxels from `start` on.
    void hold(Volume part, const Index& start, std::int64_t first_frame);

    const VolumeInfo& info() const override { return info_; }
    Layout layout() const override { return {.access = access_}; }
    /// Throws if it holds nothing.
    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override;

private:
    struct Part {
        Volume voxels;
        Region region;
        std::int64_t first_frame;
    };

    VolumeInfo info_;
    Access access_;
    std::vector<Part> parts_;
};

}  // namespace volfilter
