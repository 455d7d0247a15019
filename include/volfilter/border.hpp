#pragma once

#include <cstdint>

#include "volfilter/region.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// What lies beyond a volume's edge, as in `scipy.ndimage`.
enum class Border {
    nearest,   ///< a a a | a b c d | d d d
    reflect,   ///< c b a | a b c d | d c b
    mirror,    ///< d c b | a b c d | c b a
    wrap,      ///< b c d | a b c d | a b c
    constant,  ///< k k k | a b c d | k k k
};

/// The form of a neighbourhood.
enum class Shape { box, ball };

/// What a stage needs of a volume of `extent` to read `reach` voxels around `output`.
Region with_halo(const Region& output, const Extent& reach, Border border, const Extent& extent);

/// An offset of at most `side` that reads the same value as `offset` does, from every voxel of an axis of
/// that length. With it, a window larger than the volume costs no more than the volume does.
std::int64_t fold_offset(std::int64_t offset, std::int64_t side, Border border);

}  // namespace volfilter
#pragma GCC visibility pop
