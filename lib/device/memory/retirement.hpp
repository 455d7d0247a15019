#pragma once

#include "device/opencl.hpp"
#include "volfilter/device.hpp"

/// NVIDIA's driver 580 deadlocks if one thread releases an image while another's transfer from or to the host
/// is under way: the release waits for the device, and holds a lock that the transfer needs. So images are
/// released between transfers.
namespace volfilter::detail::retirement {

/// To be held from before such a transfer is enqueued until it has ended.
Owner hold_off(const Device& device);

/// Releases the handle now, or when the last transfer has ended.
void retire(cl::Memory image) noexcept;

}  // namespace volfilter::detail::retirement
