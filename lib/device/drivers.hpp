#pragma once

#include <string>
#include <vector>

namespace volfilter::detail {

/// A driver that is registered with the OpenCL loader, and gives no device.
struct DriverFault {
    /// Its .icd file, or the variable that names it.
    std::string registration;
    std::string reason;
};

/// The loader passes over such drivers in silence, so this loads each of them again to learn why.
std::vector<DriverFault> driver_faults();

}  // namespace volfilter::detail
