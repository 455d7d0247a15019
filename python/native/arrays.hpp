#pragma once

#include "interpreter.hpp"

namespace volfilter::python {

/// A volume over a packed NumPy array with the axes (c, t, z, y, x), which gives `info` its size and type.
Volume volume_over(nb::handle array, VolumeInfo info, bool writable);

/// Such an array over a volume.
nb::object array_over(Volume volume);

}  // namespace volfilter::python
