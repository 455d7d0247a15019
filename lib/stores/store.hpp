#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "device/transfer.hpp"
#include "volfilter/sink.hpp"

namespace volfilter {

/// Holds a volume between two passes: written as a sink, then read as a source. It takes its room at `begin`,
/// and gives it back when it is destroyed.
class Store : public Source, public Sink {
public:
    explicit Store(VolumeInfo info) : info_(std::move(info)) {}

    const VolumeInfo& info() const override { return info_; }
    bool holds_scaling() const override { return true; }

private:
    VolumeInfo info_;
};

std::shared_ptr<Store> memory_store(const VolumeInfo& info);
std::shared_ptr<Store> file_store(const VolumeInfo& info, const std::filesystem::path& folder);

/// One frame on a device. A pass on that device uses it where it lies.
class DeviceStore final : public Store {
public:
    DeviceStore(VolumeInfo info, transfer::Voxels voxels)
        : Store(std::move(info)), voxels_(std::move(voxels)) {}

    const transfer::Voxels& voxels() const { return voxels_; }
    bool is_on(const Device& device) const { return transfer::same_queue(device, voxels_.memory.device()); }

    bool holds_scaling() const override { return false; }
    void begin(const VolumeInfo& result) override;
    void flush() override { transfer::update_lender(voxels_.memory); }
    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override;
    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override;

private:
    transfer::Voxels voxels_;
};

}  // namespace volfilter
