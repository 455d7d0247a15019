#pragma once

#include "interpreter.hpp"

namespace volfilter::python {

/// Voxels, and all that describes them.
void bind_volumes(nb::module_& module);

}  // namespace volfilter::python
