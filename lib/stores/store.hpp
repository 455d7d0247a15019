#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "device/transfer.hpp"
#include "graph/resident.hpp"
#include "stores/voxel_file.hpp"
#include "volfilter/sink.hpp"

namespace volfilter {

/// Holds a volume between two passes: written as a sink, then read as a source. In memory or in a file, it
/// takes its room at the first `begin`. It gives the room back when it is destroyed.
class Store final : public Source, public Sink, public MayBeResident {
public:
    static std::shared_ptr<Store> in_memory(VolumeInfo info);
    static std::shared_ptr<Store> in_file(VolumeInfo info, std::filesystem::path folder);
    /// One frame. A pass on that device uses it where it lies.
    static std::shared_ptr<Store> on_device(VolumeInfo info, transfer::Voxels voxels);

    explicit Store(VolumeInfo info) : info_(std::move(info)) {}

    bool is_file() const { return folder_.has_value(); }
    const transfer::Voxels* voxels() const override { return voxels_ ? &*voxels_ : nullptr; }
    bool is_on(const Device& device) const {
        return voxels_ && transfer::same_queue(device, voxels_->memory.device());
    }
    /// Trades voxels with a store of the same volume in the same kind of place.
    void swap(Store& other) noexcept;

    const VolumeInfo& info() const override { return info_; }
    Layout layout() const override;
    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override;
    Loan<ConstVoxelSpan> lend(std::int64_t frame, const Region& region) override;
    std::vector<std::string> files() const override { return {}; }

    bool holds_scaling() const override { return !voxels_; }
    bool holds_whole(const Extent& result) const override { return voxels_ && result == info_.extent; }
    void begin(const VolumeInfo& result) override;
    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override;
    Loan<VoxelSpan> lend_for_writing(std::int64_t frame, const Region& region) override;
    void flush() override;

private:
    VoxelFile in_its_file() { return {*file_, 0, info_}; }

    VolumeInfo info_;
    std::optional<std::filesystem::path> folder_;
    Volume volume_;
    std::unique_ptr<File> file_;
    std::optional<transfer::Voxels> voxels_;
};

/// Null if an end of a run is no store. The caller's buffers and textures are.
template <class End>
Store* as_store(const std::shared_ptr<End>& end) {
    return dynamic_cast<Store*>(end.get());
}

}  // namespace volfilter
