#pragma once

#include <functional>
#include <memory>
#include <string>

#include "device/memory/memory_state.hpp"

/// The host memory that is lent to devices with CL_MEM_USE_HOST_PTR. Two objects over overlapping host
/// memory are undefined in OpenCL, even if both only read, so each range is lent once.
///
/// A loan ends when its object has been dropped and no command can touch it any more. Some drivers destroy
/// the object then. Others keep it for as long as an event or a kernel that has used it, so a fence tells the
/// moment as well.
namespace volfilter::detail::loans {

struct Request {
    const void* start;
    std::size_t bytes;
    bool read_only;
    /// Tells apart the objects that could stand on one range: context, format and pitches.
    std::string shape;
    Owner owner;
};

/// Intel's GPU driver cannot pin read-only pages, and falls back on a copy only if the host does not write
/// either.
constexpr cl_mem_flags flags_for(bool read_only) {
    return CL_MEM_USE_HOST_PTR | (read_only ? CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY : CL_MEM_READ_WRITE);
}

/// Has `create` make an object over the range, and holds the owner until the loan ends.
/// Returns an equal read-only object instead if there is one, and null if the range is otherwise in use.
std::shared_ptr<MemoryState> lend(const Device& device, Request request,
                                  const std::function<std::shared_ptr<MemoryState>()>& create);

/// Waits a moment for the loans of the dropped objects over a range to end, and releases their owners.
void await_return(const void* start, std::size_t bytes);

}  // namespace volfilter::detail::loans
