#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>

#include "device/context.hpp"
#include "volfilter/texture.hpp"

namespace volfilter::detail {

struct MemoryState {
    MemoryState() = default;
    MemoryState(const MemoryState&) = delete;
    MemoryState& operator=(const MemoryState&) = delete;
    ~MemoryState();

    /// Why a command that reads, or also writes, this object is not allowed now; null if it is.
    const char* objection(bool writes) const;
    /// Throws the objection, if there is one.
    void require_usable(bool writes) const;

    cl::Memory handle;  ///< null for an empty buffer, which OpenCL does not have
    std::size_t bytes = 0;
    HostMemory made_by = HostMemory::automatic;
    bool read_only = false;
    bool can_be_mapped = true;    ///< an application's own object may forbid that
    bool writes_to_host = false;  ///< the caller expects results in the memory that it lent
    /// What it stands on, if that was lent as const. A mapping reads this, since a driver that keeps a copy
    /// would write that back, into pages that may be read-only.
    ConstVoxelSpan const_loan{};

    std::optional<VolumeInfo> image;
    /// Of an RGBA texture, whose `image` has each texel for one `uint32`.
    std::optional<VolumeInfo> colours;
    std::atomic<Texels> texels = Texels::exact;  ///< as they are stored
    Texels asked_texels = Texels::exact;
    bool alpha = false;  ///< CL_A rather than CL_R

    /// See texels.hpp for these.
    bool is_biased() const { return texels == Texels::normalized && lowest_value(image->type) < 0; }
    bool may_become_exact() const {
        return asked_texels == Texels::automatic && texels == Texels::normalized;
    }
    std::mutex changing;
    std::condition_variable let_go;
    int holders = 0;

    /// A buffer over an image's own memory, where the driver is known to leave that in one place.
    struct Pointer {
        std::shared_ptr<MemoryState> buffer;
        VoxelSpan voxels{};
    };
    Pointer pointer;  ///< guarded by `changing`

    static constexpr int mapped_for_writing = -1;
    std::atomic<int> mappings{0};  ///< the number that read, or `mapped_for_writing`
    /// turns.cpp guards these three.
    int reading_runs = 0;
    int writing_runs = 0;
    int waiting_mappings = 0;
    std::atomic<bool> unmap_failed{false};
    std::atomic<bool> is_exposed{false};  ///< the application has had the handle, and may have retained it

    /// Takes the handle at the end, if it is wanted elsewhere.
    std::function<void(MemoryState&)> on_release;
};

inline constexpr const char* on_loan_already =
    "this host memory is lent to a device already, and OpenCL allows one object over it; drop the other "
    "first";

HostMemory strategy_of(cl_mem_flags flags);

/// Refuses what the device says it cannot hold, in words that say so.
void require_allocatable(const Device& device, std::size_t bytes);

/// The state of an application's own object, which must be of `type` and belong to the device's context.
std::shared_ptr<MemoryState> adopted(const Device& device, cl_mem handle, cl_mem_object_type type);

/// It tries twice, as a driver never lets go of an object that is mapped, nor of the memory under it.
cl_int try_unmap(const cl::CommandQueue& queue, const cl::Memory& object, void* data, cl::Event& event);
/// Waits for a map, and undoes it if that fails.
void wait_for_map(const cl::Event& event, const char* call, const cl::CommandQueue& queue,
                  const cl::Memory& object, void* data);

/// A buffer counts as one row of bytes. The span is good once the event has ended.
VoxelSpan enqueue_map(const Memory& memory, cl_map_flags flags, const Region& region, cl::Event& event);
cl::Event enqueue_unmap(const Memory& memory, void* data);

/// Enqueues a map and an unmap, after which lent host memory is current.
cl::Event update_host(const Memory& memory);

}  // namespace volfilter::detail
