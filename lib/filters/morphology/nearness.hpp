#pragma once

#include "frameworks/window.hpp"

namespace volfilter {

/// `NearRow` in labels.cl: a row of a window, with its squared distances from the window's centre.
struct NearRow {
    /// The voxel k to the right of `middle` is at least + k * (slope + k * curve).
    std::int64_t least, slope, curve;
    std::int32_t y, z;
    /// Along x. The one in the middle is the nearest.
    std::int32_t first, middle, last;
    std::int32_t padding = 0;
};

/// A window's rows, from the nearest in the world to the furthest. Distances are whole numbers in a unit of
/// their own, so that every device finds the same ties.
struct Nearness {
    Nearness(const frameworks::Footprint& footprint, Border border, const VolumeInfo& grid);

    Extent reach;
    std::vector<NearRow> rows;
};

}  // namespace volfilter
