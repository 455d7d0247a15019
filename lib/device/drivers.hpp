#pragma once

#include <string>
#include <vector>

#include "volfilter/device.hpp"

namespace volfilter::detail {

/// Starts OpenCL. The loader's devices come first, and then those of drivers that it may not know: the ones
/// in OCL_ICD_FILENAMES, and the ones that conda or pip installed beside this code.
std::vector<_cl_device_id*> offered_devices();

/// A driver that is registered or installed, and gives no device.
struct DriverFault {
    /// Its .icd file, the variable that names it, or its package.
    std::string registration;
    std::string reason;
};

/// The loader passes over such drivers in silence, so this loads each of them again to learn why.
std::vector<DriverFault> driver_faults();

}  // namespace volfilter::detail
