#pragma once

#include <functional>
#include <memory>
#include <string>

#include "device/memory_state.hpp"

/// The host memory that is lent to devices with CL_MEM_USE_HOST_PTR. Two objects over overlapping host
/// memory are undefined in OpenCL, even if both only read, so each range is lent once.
namespace volfilter::detail::loans {

struct Request {
    const void* start;
    std::size_t bytes;
    bool read_only;
    /// Tells apart the objects that could stand on one range: context, format and pitches.
    std::string shape;
    Owner owner;
};

/// Has `create` make an object over the range, and holds the owner until the driver has let go of it.
/// Returns an equal read-only object instead if there is one, and null if the range is otherwise in use.
std::shared_ptr<MemoryState> lend(Request request,
                                  const std::function<std::shared_ptr<MemoryState>()>& create);

/// Waits a moment for drivers to let go of the dropped objects over a range, and releases their owners.
void await_return(const void* start, std::size_t bytes);

}  // namespace volfilter::detail::loans
