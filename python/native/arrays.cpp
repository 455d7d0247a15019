#include "arrays.hpp"

#include <nanobind/ndarray.h>

#include <array>
#include <utility>

#include "volfilter/error.hpp"

namespace volfilter::python {
namespace {

nb::dlpack::dtype dtype_of(PixelType type) {
    return visit_type(type, []<class T>(T) { return nb::dtype<T>(); });
}

PixelType type_of(const nb::dlpack::dtype& dtype) {
    for (int i = 0; i <= static_cast<int>(PixelType::float64); ++i) {
        if (dtype_of(static_cast<PixelType>(i)) == dtype) return static_cast<PixelType>(i);
    }
    throw ArgumentError("an array holds integers of 8 to 64 bits, float32 or float64");
}

}  // namespace

Volume volume_over(nb::handle array, VolumeInfo info, bool writable) {
    using Packed = nb::ndarray<nb::ro, nb::ndim<5>, nb::c_contig, nb::device::cpu>;
    const auto voxels = nb::cast<Packed>(array, /*convert=*/false);
    const std::int64_t* shape = voxels.shape_ptr();
    info.channels = shape[0];
    info.times = shape[1];
    info.extent = {shape[4], shape[3], shape[2]};
    info.type = type_of(voxels.dtype());
    Owner owner = owner_of(nb::borrow(array));
    const void* data = voxels.data();
    return writable ? Volume::view(const_cast<void*>(data), std::move(info), std::move(owner))
                    : Volume::view(data, std::move(info), std::move(owner));
}

nb::object array_over(Volume volume) {
    const VolumeInfo& info = volume.info();
    const auto size = [](std::int64_t side) { return static_cast<std::size_t>(side); };
    const std::array shape{size(info.channels), size(info.times), size(info.extent.z), size(info.extent.y),
                           size(info.extent.x)};
    const nb::capsule owner(new Owner(volume.owner()),
                            [](void* held) noexcept { delete static_cast<Owner*>(held); });
    return nb::cast(nb::ndarray<nb::numpy>(volume.mutable_frame(0).data, shape.size(), shape.data(), owner,
                                           nullptr, dtype_of(info.type)));
}

}  // namespace volfilter::python
