#pragma once

#include "filters/objects/object_table.hpp"

namespace volfilter::objects {

/// Assigns each region of a frame its own voxel; and one of zeros that of the innermost label through which
/// every path from it to the border leads. `magnitude` is as `magnitude_bits`.
void fill_enclosures(std::uint32_t magnitude, ObjectTable& table, std::int64_t frame, Messages& messages);

}  // namespace volfilter::objects
