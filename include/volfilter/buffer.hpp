#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "volfilter/memory.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// An OpenCL buffer of no particular type. Most code wants `Buffer<T>`.
class RawBuffer : public Memory {
public:
    using Memory::Memory;

    /// Its contents start undefined. `alloc` asks for CL_MEM_ALLOC_HOST_PTR.
    static RawBuffer allocate(const Device& device, std::size_t bytes,
                              HostMemory strategy = HostMemory::automatic);
    static RawBuffer copy_of(const Device& device, const void* data, std::size_t bytes);
    /// Lends the caller's memory to the device. OpenCL forbids two objects over the same host memory: const
    /// memory that is on loan already is shared or copied, and writable memory is refused.
    static RawBuffer borrow(const Device& device, const void* data, std::size_t bytes, Owner owner);
    static RawBuffer borrow(const Device& device, void* data, std::size_t bytes, Owner owner);
    /// Retains the application's own buffer, which must belong to the device's context.
    static RawBuffer adopt(const Device& device, _cl_mem* buffer);

    /// These do not block, and take their turn after earlier commands. `owner` is held until they end.
    Future<void> zero() const;
    Future<void> read_bytes(void* into, std::size_t bytes, Owner owner) const;
    Future<void> write_bytes(const void* from, std::size_t bytes, Owner owner) const;
};

/// An array on a device. It serves one kernel after another with no transfer in between.
template <class T>
class Buffer : public RawBuffer {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_const_v<T> &&
                      !std::is_same_v<T, bool>,
                  "a buffer holds numbers, or plain structs of them");

public:
    /// `size` zeros.
    explicit Buffer(std::size_t size, const Device& device = Device::get_default())
        : RawBuffer(allocate(device, bytes_for(size))) {
        zero();
    }
    /// A copy of `values`.
    explicit Buffer(const std::vector<T>& values, const Device& device = Device::get_default())
        : RawBuffer(copy_of(device, values.data(), bytes_for(values.size()))) {}
    explicit Buffer(std::initializer_list<T> values, const Device& device = Device::get_default())
        : Buffer(std::vector<T>(values), device) {}

    /// Works on the caller's own array. When the future of a kernel that wrote to it is ready, the array
    /// holds the result. While the buffer lives, change the array only through a mapping.
    static Buffer borrow(T* data, std::size_t size, Owner owner,
                         const Device& device = Device::get_default()) {
        return Buffer(RawBuffer::borrow(device, data, bytes_for(size), std::move(owner)));
    }
    static Buffer borrow(const T* data, std::size_t size, Owner owner,
                         const Device& device = Device::get_default()) {
        return Buffer(RawBuffer::borrow(device, data, bytes_for(size), std::move(owner)));
    }
    static Buffer adopt(const Device& device, _cl_mem* buffer) {
        return Buffer(RawBuffer::adopt(device, buffer));
    }

    /// In elements.
    std::size_t size() const { return bytes() / sizeof(T); }

    /// The contents after the commands enqueued so far.
    Future<std::vector<T>> read() const {
        auto values = detail::make_slot<std::vector<T>>();
        T* into = values->emplace(size()).data();
        return Future<std::vector<T>>(read_bytes(into, size() * sizeof(T), values).completion(), values);
    }
    /// Replaces the first `values.size()` elements.
    Future<void> write(std::vector<T> values) const {
        const auto kept = std::make_shared<std::vector<T>>(std::move(values));
        return write_bytes(kept->data(), kept->size() * sizeof(T), kept);
    }

    Mapping<const T> map_read() const { return map_read(0, size()); }
    Mapping<T> map_write() const { return map_write(0, size()); }
    Mapping<T> map_discard() const { return map_discard(0, size()); }
    Mapping<const T> map_read(std::size_t first, std::size_t count) const {
        return Mapping<const T>(map(MapMode::read, first, count));
    }
    Mapping<T> map_write(std::size_t first, std::size_t count) const {
        return Mapping<T>(map(MapMode::write, first, count));
    }
    Mapping<T> map_discard(std::size_t first, std::size_t count) const {
        return Mapping<T>(map(MapMode::discard, first, count));
    }

private:
    explicit Buffer(RawBuffer raw) : RawBuffer(std::move(raw)) {}

    static std::int64_t bytes_for(std::size_t count) {
        if (count > VolumeInfo::max_bytes / sizeof(T))
            throw ArgumentError("no buffer has that many elements");
        return static_cast<std::int64_t>(count * sizeof(T));
    }
    RawMapping map(MapMode mode, std::size_t first, std::size_t count) const {
        return {*this, mode, Region{{bytes_for(first), 0, 0}, {bytes_for(count), 1, 1}}};
    }
};

}  // namespace volfilter
#pragma GCC visibility pop
