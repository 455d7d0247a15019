#pragma once

#include <vector>

#include "volfilter/region.hpp"

/// Regions that may pass the end of a volume and go on at its start, as a wrapped border needs. Such a region
/// starts inside the volume, and one that covers an axis starts at 0 on it.
namespace volfilter::cyclic {

Region normalized(const Region& region, const Extent& volume);

/// The smallest region that holds both.
Region hull(const Region& a, const Region& b, const Extent& volume);

inline bool wraps(const Region& region, const Extent& volume) {
    return !Region{{}, volume}.contains(region);
}

/// Whether a region is whole slices, or whole rows of one slice.
inline bool is_sequential(const Region& region, const Extent& volume) {
    return !wraps(region, volume) && region.extent.x == volume.x &&
           (region.extent.y == volume.y || region.extent.z == 1);
}

/// Widened to the whole of each axis on which it wraps.
Region unwrapped(const Region& region, const Extent& volume);

struct Piece {
    Region region;  ///< within the volume
    Index offset;   ///< from the start of the region that it is a piece of
};

/// One to eight.
std::vector<Piece> pieces(const Region& region, const Extent& volume);

}  // namespace volfilter::cyclic
