#include "volfilter/volume.hpp"

#include <fmt/core.h>

#include <cmath>

#include "platform/system.hpp"
#include "volfilter/error.hpp"

namespace volfilter {

void VolumeInfo::validate() const {
    auto total = static_cast<double>(size_of(type));
    bool possible = true;
    for (const std::int64_t side : {extent.x, extent.y, extent.z, times, channels}) {
        possible = possible && side >= 1 && side <= max_side;
        total *= static_cast<double>(side);
    }
    if (!possible || total > static_cast<double>(max_bytes)) {
        const std::string frames = times == 1 && channels == 1
                                       ? ""
                                       : fmt::format(" with {} time points and {} channels", times, channels);
        throw ArgumentError(fmt::format(
            "the size {}{} is impossible: an axis holds 1 to 2^28 voxels, and a volume 2^56 bytes",
            to_string(extent), frames));
    }
    for (const auto& row : geometry.affine) {
        for (const double value : row) {
            if (!std::isfinite(value)) throw ArgumentError("the affine holds a value that is not finite");
        }
    }
}

Volume::Volume(VolumeInfo info) : info_(std::move(info)) {
    info_.validate();
    const std::shared_ptr<std::byte> memory = system::allocate(info_.bytes());
    data_ = memory.get();
    owner_ = memory;
}

Volume Volume::view(const void* data, VolumeInfo info, Owner owner, Storage storage) {
    info.validate();
    if (data == nullptr) throw ArgumentError("a volume cannot view a null pointer");
    if (reinterpret_cast<std::uintptr_t>(data) % size_of(info.type) != 0) {
        throw ArgumentError(fmt::format("the address of {} voxels must be a multiple of {}",
                                        to_string(info.type), size_of(info.type)));
    }
    Volume volume;
    volume.info_ = std::move(info);
    volume.data_ = static_cast<const std::byte*>(data);
    volume.owner_ = std::move(owner);
    volume.storage_ = storage;
    volume.read_only_ = true;
    return volume;
}

Volume Volume::view(void* data, VolumeInfo info, Owner owner, Storage storage) {
    Volume volume = view(static_cast<const void*>(data), std::move(info), std::move(owner), storage);
    volume.read_only_ = false;
    return volume;
}

Volume Volume::with_info(VolumeInfo info) const {
    info.validate();
    if (info.type != type() || info.bytes() != info_.bytes()) {
        throw ArgumentError("a volume's new description must keep the type and number of its voxels");
    }
    Volume result = *this;
    result.info_ = std::move(info);
    return result;
}

Volume Volume::with_geometry(const Geometry& geometry) const {
    VolumeInfo info = info_;
    info.geometry = geometry;
    return with_info(std::move(info));
}

Volume Volume::clone() const {
    Volume copy(info_);
    for (std::int64_t i = 0; i < info_.frames(); ++i) copy_voxels(frame(i), copy.mutable_frame(i));
    return copy;
}

ConstVoxelSpan Volume::frame(std::int64_t index) const {
    if (empty()) throw ArgumentError("the volume is empty");
    if (index < 0 || index >= info_.frames()) {
        throw ArgumentError(fmt::format("there is no frame {} in a volume of {}", index, info_.frames()));
    }
    return ConstVoxelSpan::packed(data_ + index * info_.frame_bytes(), type(), extent());
}

VoxelSpan Volume::mutable_frame(std::int64_t index) {
    if (read_only_) throw ArgumentError("the volume is a view of const memory; clone it to change it");
    return VoxelSpan::packed(const_cast<std::byte*>(frame(index).data), type(), extent());
}

void Volume::require_type(PixelType type) const {
    if (type != info_.type) {
        throw ArgumentError(
            fmt::format("the volume holds {}, not {}", to_string(info_.type), to_string(type)));
    }
}

}  // namespace volfilter
