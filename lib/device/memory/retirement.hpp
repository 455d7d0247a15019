#pragma once

#include "device/opencl.hpp"
#include "volfilter/device.hpp"

/// In NVIDIA's driver 580, a non-blocking transfer of pageable memory is finished by a thread of the
/// driver's. It deadlocks if another thread meanwhile releases an image, or loads a program or a kernel:
/// those wait for the device, and hold a lock that it needs. So transfers block wherever their callers wait
/// anyway, and for the sake of the rest, images are released between transfers.
namespace volfilter::detail::retirement {

/// Whether a transfer that is waited for has to be a blocking one.
bool must_block(const Device& device);

/// To be held from before such a transfer is enqueued until it has ended.
Owner hold_off(const Device& device);

/// Releases the handle now, or when the last transfer has ended.
void retire(cl::Memory image) noexcept;

}  // namespace volfilter::detail::retirement
