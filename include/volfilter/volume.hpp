#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "volfilter/geometry.hpp"
#include "volfilter/meaning.hpp"
#include "volfilter/pixel_type.hpp"
#include "volfilter/span.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Keeps borrowed memory alive for as long as the library or a device may touch it. With an empty
/// owner, that is the caller's duty.
using Owner = std::shared_ptr<const void>;

/// Voxels that stay valid for as long as the owner is held.
template <class Span>
struct Loan {
    Span voxels;
    Owner owner;
};

/// real value = stored value * slope + intercept
struct Scaling {
    double slope = 1;
    double intercept = 0;

    bool is_identity() const { return slope == 1 && intercept == 0; }
};

/// Who may read a file that is made from a volume, besides the file's owner: nobody who could not read the
/// files that the volume came from.
struct Readers {
    bool everyone = true;
    /// Otherwise the members of this group, if there is one,
    std::optional<std::uint32_t> group{};
    /// under this access control list, if there is one.
    std::string access_list{};
};

/// Everything about a volume but its voxels.
///
/// A *frame* is the 3D volume of one time point and channel. Frame `channel * times + time` follows the
/// frame before it in memory.
struct VolumeInfo {
    Extent extent{1, 1, 1};
    PixelType type = PixelType::uint8;
    Geometry geometry{};
    std::int64_t times = 1;
    std::int64_t channels = 1;
    double time_step = 0;  ///< seconds; 0 if not known
    Scaling scaling{};
    Content content = Content::intensity;
    /// What the file held besides. Keys begin with the format ("nifti.", "nrrd."); values are any bytes.
    /// Where the grid was taken from another volume, "grid." holds "" and that volume's keys follow it.
    std::map<std::string, std::string> metadata{};
    Readers readers{};
    Meaning meaning{};

    static constexpr std::int64_t max_side = std::int64_t{1} << 28;
    static constexpr std::int64_t max_bytes = std::int64_t{1} << 56;

    std::int64_t frames() const { return times * channels; }
    std::size_t frame_bytes() const { return static_cast<std::size_t>(voxel_count(extent)) * size_of(type); }
    std::size_t bytes() const { return frame_bytes() * static_cast<std::size_t>(frames()); }
    Region whole() const { return {{}, extent}; }

    /// Throws ArgumentError if a size is below 1 or past the limits above, or the affine is not finite.
    void validate() const;
    /// The same voxels, taken for another content. Throws if they have the wrong number of channels for it.
    VolumeInfo treated_as(Content kind) const;
    /// The description of one channel, or of one time point.
    VolumeInfo of_channel(std::int64_t channel) const;
    VolumeInfo of_time(std::int64_t time) const;
};

/// Whose memory a volume's voxels are in.
enum class Storage {
    owned,     ///< allocated by the library
    borrowed,  ///< the caller's
    pinned,    ///< page-locked by an OpenCL driver; see `Device::pinned_volume`
};

/// Voxels in host memory, packed with x fastest. Copies share the voxels; `clone` does not.
class Volume {
public:
    /// Holds no voxels; there to be assigned to.
    Volume() = default;
    /// Allocates voxels, all zero.
    explicit Volume(VolumeInfo info);
    Volume(const Extent& extent, PixelType type, const Geometry& geometry = {})
        : Volume(VolumeInfo{extent, type, geometry}) {}

    /// Wraps the caller's array without a copy. A view of const data is never written.
    template <class T>
    static Volume view(T* data, const Extent& extent, Owner owner = {}, const Geometry& geometry = {}) {
        return view(data, VolumeInfo{extent, pixel_type_of<T>(), geometry}, std::move(owner));
    }
    static Volume view(void* data, VolumeInfo info, Owner owner, Storage storage = Storage::borrowed);
    static Volume view(const void* data, VolumeInfo info, Owner owner, Storage storage = Storage::borrowed);

    const VolumeInfo& info() const { return info_; }
    const Extent& extent() const { return info_.extent; }
    PixelType type() const { return info_.type; }
    const Geometry& geometry() const { return info_.geometry; }
    Storage storage() const { return storage_; }
    const Owner& owner() const { return owner_; }
    bool empty() const { return data_ == nullptr; }
    bool is_read_only() const { return read_only_; }

    /// The same voxels, described otherwise. Their type and number must stay.
    Volume with_info(VolumeInfo info) const;
    Volume with_geometry(const Geometry& geometry) const;
    Volume with_content(Content content) const { return with_info(info_.treated_as(content)); }
    Volume clone() const;

    /// These throw if T is not the volume's type; the mutable ones also if it is read-only.
    template <class T>
    const T* data() const {
        require_type(pixel_type_of<T>());
        return reinterpret_cast<const T*>(frame(0).data);
    }
    template <class T>
    T* mutable_data() {
        require_type(pixel_type_of<T>());
        return reinterpret_cast<T*>(mutable_frame(0).data);
    }
    ConstVoxelSpan frame(std::int64_t index) const;
    VoxelSpan mutable_frame(std::int64_t index);

private:
    void require_type(PixelType type) const;

    VolumeInfo info_;
    const std::byte* data_ = nullptr;
    Owner owner_;
    Storage storage_ = Storage::owned;
    bool read_only_ = false;
};

}  // namespace volfilter
#pragma GCC visibility pop
