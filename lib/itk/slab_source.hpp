#pragma once

#include <optional>
#include <string>
#include <vector>

#include "itk/protocol.hpp"
#include "platform/file.hpp"
#include "volfilter/source.hpp"

namespace volfilter::itk_module {

/// Serves any region from slabs in which the channels of a voxel adjoin, as the module gives them. A run goes
/// through one channel after another, so slabs of several wait in a scratch file and are made only once.
class SlabSource : public Source {
public:
    const VolumeInfo& info() const final { return info_; }
    Layout layout() const final;
    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) final;

protected:
    /// `held_bytes` are what `fetch` needs for itself.
    SlabSource(VolumeInfo info, std::int64_t slab_depth, std::size_t held_bytes, std::string scratch);

    virtual void fetch(const Slab& slab, std::span<std::byte> into) = 0;
    /// Called when `fetch` will not be again.
    virtual void release() {}

private:
    void hold(const Slab& slab, std::int64_t number);
    void copy_held(std::int64_t channel, const Region& part, const VoxelSpan& into) const;
    void put_aside(const Slab& slab);

    VolumeInfo info_;
    std::int64_t depth_;
    std::int64_t slabs_in_frame_;
    std::size_t held_bytes_;
    std::string scratch_;
    std::vector<std::byte> slab_;
    std::int64_t held_ = -1;
    std::optional<File> parted_;
    std::vector<bool> is_parted_;
    std::int64_t slabs_parted_ = 0;
};

}  // namespace volfilter::itk_module
