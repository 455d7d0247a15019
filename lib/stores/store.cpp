#include "stores/store.hpp"

#include <fmt/core.h>

#include "platform/recycling.hpp"

namespace volfilter {

std::shared_ptr<Store> Store::in_memory(VolumeInfo info) {
    return std::make_shared<Store>(std::move(info));
}

std::shared_ptr<Store> Store::in_file(VolumeInfo info, std::filesystem::path folder) {
    auto store = std::make_shared<Store>(std::move(info));
    store->folder_ = std::move(folder);
    return store;
}

std::shared_ptr<Store> Store::on_device(VolumeInfo info, transfer::Voxels voxels) {
    auto store = std::make_shared<Store>(std::move(info));
    store->voxels_ = std::move(voxels);
    return store;
}

void Store::swap(Store& other) noexcept {
    std::swap(volume_, other.volume_);
    std::swap(file_, other.file_);
    std::swap(voxels_, other.voxels_);
}

Layout Store::layout() const {
    return {.lending = voxels_ ? Lending::none : is_file() ? Lending::mapped : Lending::memory};
}

void Store::read(std::int64_t frame, const Region& region, const VoxelSpan& into) {
    if (voxels_) return transfer::download(*voxels_, region.start, into);
    if (is_file()) return in_its_file().read(frame, region, into);
    copy_voxels(lend(frame, region).voxels, into);
}

Loan<ConstVoxelSpan> Store::lend(std::int64_t frame, const Region& region) {
    if (is_file()) return in_its_file().lend(frame, region);
    return {volume_.frame(frame).part(region), volume_.owner()};
}

void Store::begin(const VolumeInfo& result) {
    if (voxels_) {
        info_.geometry = result.geometry;
        if (result.extent == info_.extent && result.type == info_.type && result.frames() == 1) return;
        const auto typed = [&](PixelType type) {
            return result.type == info_.type ? "" : fmt::format(" {}", to_string(type));
        };
        throw ArgumentError(fmt::format(
            "the result is {}{} in {} frame(s), but the output {} is for one of {}{}",
            to_string(result.extent), typed(result.type), result.frames(),
            voxels_->is_texture() ? "texture" : "buffer", to_string(info_.extent), typed(info_.type)));
    }
    if (folder_ && !file_) {
        auto file = std::make_unique<File>(File::scratch(*folder_));
        file->reserve(info_.bytes());
        file_ = std::move(file);
    }
    if (!is_file() && volume_.empty()) volume_ = recycling::volume(info_);
}

void Store::write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) {
    if (voxels_) return transfer::upload(voxels, *voxels_, region.start);
    if (is_file()) return in_its_file().write(frame, region, voxels);
    copy_voxels(voxels, lend_for_writing(frame, region).voxels);
}

Loan<VoxelSpan> Store::lend_for_writing(std::int64_t frame, const Region& region) {
    return {volume_.mutable_frame(frame).part(region), volume_.owner()};
}

void Store::flush() {
    if (!voxels_) return;
    transfer::update_lender(voxels_->memory);
    if (voxels_->is_texture() && info_.geometry.spacing_known)
        transfer::place(voxels_->memory, info_.geometry);
}

}  // namespace volfilter
