#include "stores/store.hpp"

#include <fmt/core.h>

#include "platform/recycling.hpp"
#include "stores/voxel_file.hpp"

namespace volfilter {
namespace {

class MemoryStore final : public Store {
public:
    using Store::Store;

    Layout layout() const override { return {.lending = Lending::memory}; }
    void begin(const VolumeInfo& info) override { volume_ = recycling::volume(info); }

    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        copy_voxels(lend(frame, region).voxels, into);
    }
    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        copy_voxels(voxels, lend_for_writing(frame, region).voxels);
    }
    Loan<ConstVoxelSpan> lend(std::int64_t frame, const Region& region) override {
        return {volume_.frame(frame).part(region), volume_.owner()};
    }
    Loan<VoxelSpan> lend_for_writing(std::int64_t frame, const Region& region) override {
        return {volume_.mutable_frame(frame).part(region), volume_.owner()};
    }

private:
    Volume volume_;
};

class FileStore final : public Store {
public:
    FileStore(VolumeInfo info, std::filesystem::path folder)
        : Store(std::move(info)), folder_(std::move(folder)) {}

    Layout layout() const override { return {.lending = Lending::mapped}; }
    void begin(const VolumeInfo& info) override {
        file_.emplace(File::scratch(folder_)).reserve(info.bytes());
    }

    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        voxels().read(frame, region, into);
    }
    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& from) override {
        voxels().write(frame, region, from);
    }
    Loan<ConstVoxelSpan> lend(std::int64_t frame, const Region& region) override {
        return voxels().lend(frame, region);
    }

private:
    VoxelFile voxels() { return {file_.value(), 0, info()}; }

    std::filesystem::path folder_;
    std::optional<File> file_;
};

}  // namespace

std::shared_ptr<Store> memory_store(const VolumeInfo& info) {
    return std::make_shared<MemoryStore>(info);
}

std::shared_ptr<Store> file_store(const VolumeInfo& info, const std::filesystem::path& folder) {
    return std::make_shared<FileStore>(info, folder);
}

void DeviceStore::begin(const VolumeInfo& result) {
    if (result.extent == info().extent && result.type == info().type && result.frames() == 1) return;
    throw ArgumentError(fmt::format(
        "the result is {} {} in {} frame(s), but the output {} is for one of {} {}", to_string(result.extent),
        to_string(result.type), result.frames(), voxels_.is_texture() ? "texture" : "buffer",
        to_string(info().extent), to_string(info().type)));
}

void DeviceStore::read(std::int64_t /*frame*/, const Region& region, const VoxelSpan& into) {
    transfer::download(voxels_, region.start, into);
}

void DeviceStore::write(std::int64_t /*frame*/, const Region& region, const ConstVoxelSpan& voxels) {
    transfer::upload(voxels, voxels_, region.start);
}

}  // namespace volfilter
