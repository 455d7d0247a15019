#pragma once

#include <memory>

#include "volfilter/source.hpp"

namespace volfilter {

/// The rows of a frame, counted in memory order, that a region of a sequential source covers.
struct RowRange {
    std::int64_t first;
    std::int64_t end;

    RowRange(const Region& region, const Extent& volume)
        : first(region.start.z * volume.y + region.start.y), end(first + region.extent.y * region.extent.z) {}
};

/// Lets regions of a sequential source overlap the one before by up to `rows`, and still reads each row once.
std::shared_ptr<Source> with_rolling_window(std::shared_ptr<Source> source, std::int64_t rows);

}  // namespace volfilter
