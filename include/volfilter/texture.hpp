#pragma once

#include <memory>

#include "volfilter/memory.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// How a texture declares its integer voxels. The helpers in `volfilter.cl` give the same values either way.
enum class Texels {
    /// As integers, which `read_imagei` and `read_imageui` read. Floats are always this.
    exact,
    /// For a linear sampler, of 8 and 16 bits: as UNORM. Signed voxels get half their range added, so that
    /// all stay exact. On a CPU, or over host memory, those stay `exact`, and `vf_sample` interpolates them.
    normalized,
    /// For a linear sampler too: `normalized` on a GPU, where the type allows it, and `exact` elsewhere. It
    /// becomes `exact` for good once `native()` is called, or once a kernel that calls the integer image
    /// functions itself is given it.
    automatic,
};

/// One frame of a native type in an `image3d_t`, with its geometry.
///
/// Colour of `uint8`, in three or four channels, is one RGBA image, which a linear sampler reads. It is
/// mapped as `std::uint32_t`, whose bytes are red, green, blue and opacity.
class Texture : public Memory {
public:
    using Memory::Memory;

    /// The voxels of `volume`, which are never written. With `use` the texture is read-only, and keeps the
    /// volume's memory alive.
    Texture(const Device& device, const Volume& volume, HostMemory strategy = HostMemory::automatic,
            Texels texels = Texels::exact);
    /// Its contents start undefined. `alloc` asks for CL_MEM_ALLOC_HOST_PTR.
    static Texture allocate(const Device& device, const VolumeInfo& info,
                            HostMemory strategy = HostMemory::automatic, Texels texels = Texels::exact);
    /// A writable texture over the volume's own memory, as `Buffer::borrow` gives a buffer.
    static Texture borrow(const Device& device, Volume& volume, Texels texels = Texels::exact);
    /// Retains the application's own one-channel or RGBA 3D image, which must belong to the device's context.
    static Texture adopt(const Device& device, _cl_mem* image, const Geometry& geometry = {});

    const VolumeInfo& info() const;
    const Extent& extent() const { return info().extent; }
    PixelType type() const { return info().type; }
    /// Never `automatic`.
    Texels texels() const;

    /// A copy of the voxels after the commands enqueued so far.
    Future<Volume> read() const;

    /// These throw if T is not the texture's type.
    template <class T>
    Mapping<const T> map_read(const Region& region) const {
        return Mapping<const T>(map(MapMode::read, region, pixel_type_of<T>()));
    }
    template <class T>
    Mapping<T> map_write(const Region& region) const {
        return Mapping<T>(map(MapMode::write, region, pixel_type_of<T>()));
    }
    template <class T>
    Mapping<T> map_discard(const Region& region) const {
        return Mapping<T>(map(MapMode::discard, region, pixel_type_of<T>()));
    }
    template <class T>
    Mapping<const T> map_read() const {
        return map_read<T>(info().whole());
    }
    template <class T>
    Mapping<T> map_write() const {
        return map_write<T>(info().whole());
    }
    template <class T>
    Mapping<T> map_discard() const {
        return map_discard<T>(info().whole());
    }

private:
    RawMapping map(MapMode mode, const Region& region, PixelType type) const;
};

}  // namespace volfilter
#pragma GCC visibility pop
