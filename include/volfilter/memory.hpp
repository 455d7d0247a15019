#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "volfilter/device.hpp"
#include "volfilter/error.hpp"
#include "volfilter/future.hpp"

#pragma GCC visibility push(default)
namespace volfilter {
namespace detail {
struct MemoryState;
}

/// What buffers and textures have in common. Copies share one OpenCL object, which is freed after the last
/// of them and the last command that uses it.
class Memory {
public:
    const Device& device() const { return device_; }
    std::size_t bytes() const;
    bool is_texture() const;
    /// True for memory lent as const: no kernel or mapping may write to it.
    bool is_read_only() const;
    /// How the object was made: `use` only if it really stands on the host's memory, and `automatic` if it
    /// is plain device memory.
    HostMemory host_memory() const;
    /// Valid for as long as this object is.
    _cl_mem* native() const;

    Memory(Device device, std::shared_ptr<detail::MemoryState> state)
        : device_(std::move(device)), state_(std::move(state)) {}
    const std::shared_ptr<detail::MemoryState>& state() const { return state_; }

private:
    Device device_;
    std::shared_ptr<detail::MemoryState> state_;
};

enum class MapMode {
    read,     ///< kernels may go on reading the object, but not write it
    write,    ///< reads and writes; no kernel and no other mapping may use the object
    discard,  ///< like `write`, but the old contents are undefined, and all must be written
};

/// Part of a buffer or texture, current in host memory until the end of the scope.
class RawMapping {
public:
    /// Waits for earlier commands. A buffer counts as one row of bytes.
    RawMapping(const Memory& memory, MapMode mode, const Region& region);
    RawMapping(RawMapping&& other) noexcept;
    RawMapping& operator=(RawMapping&&) = delete;
    /// Unmaps. If that fails, the object's next use throws.
    ~RawMapping();

    /// With the driver's own pitches. Null after `unmap`.
    const VoxelSpan& span() const { return span_; }
    /// Unmaps now, and throws if that fails.
    void unmap();

private:
    Memory memory_;
    MapMode mode_;
    VoxelSpan span_;
    /// What the span lies in, if the texels are not the voxels' own bytes, and where those belong.
    std::shared_ptr<std::byte> decoded_;
    Index start_;
};

/// A typed mapping; T is const if it only reads. Positions count from the start of the mapped region.
template <class T>
class Mapping {
public:
    explicit Mapping(RawMapping raw) : raw_(std::move(raw)) {}

    Extent extent() const {
        const VoxelSpan& span = raw_.span();
        return {static_cast<std::int64_t>(span.row_bytes() / sizeof(T)), span.extent.y, span.extent.z};
    }
    std::size_t size() const { return raw_.span().voxel_bytes() / sizeof(T); }
    /// Bytes from one row, or slice, to the next.
    std::size_t row_pitch() const { return raw_.span().row_pitch; }
    std::size_t slice_pitch() const { return raw_.span().slice_pitch; }

    T* row(std::int64_t y, std::int64_t z) const { return reinterpret_cast<T*>(raw_.span().row(y, z)); }
    T& operator()(std::int64_t x, std::int64_t y, std::int64_t z) const { return row(y, z)[x]; }

    /// These treat the mapping as one array. They throw if its rows have gaps, as a texture's may.
    T* begin() const {
        if (!raw_.span().is_packed())
            throw ArgumentError("this mapping has gaps between rows; use row() or (x, y, z)");
        return row(0, 0);
    }
    T* end() const { return begin() + size(); }
    T& operator[](std::size_t index) const { return begin()[index]; }

    void unmap() { raw_.unmap(); }

private:
    RawMapping raw_;
};

}  // namespace volfilter
#pragma GCC visibility pop
