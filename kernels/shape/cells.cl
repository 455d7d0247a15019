// A *cell* is the cube between the centres of 2x2x2 voxels, and its *case* has a bit for each that is inside. A *tile*
// is 7x7x7 cells. Its 8x8x8 voxels are eight words, one for each slice, with the bit x + 8y for a voxel.
#pragma once
#include <brick.cl>

#define TILE 7

INLINE int first_bit(ulong bits) {
    return (int)popcount((bits & -bits) - 1);
}

// The cells between two slices that the surface passes through, each at the bit of its first voxel. Along an axis that
// is `flat`, all voxels are copies of one, and only the first cell counts.
INLINE ulong surface_cells(ulong lower, ulong upper, int z, int3 flat) {
    ulong some = lower | upper;
    ulong every = lower & upper;
    some |= some >> 1;
    every &= every >> 1;
    const ulong counted = (flat.x ? 0x01UL : 0x7fUL) * (flat.y ? 1UL : 0x01010101010101UL);
    return flat.z && z > 0 ? 0 : (some | some >> 8) & ~(every & every >> 8) & counted;
}

// The bit of a voxel in the case is x + 2y + 4z.
INLINE uint case_of(ulong lower, ulong upper, int cell) {
    const uint both = ((uint)(lower >> cell) & 0x303) | ((uint)(upper >> cell) & 0x303) << 4;
    return (both | both >> 6) & 0xff;
}

// `SurfacePatch` on the host.
typedef struct {
    ulong owner;
    ulong place;
    ulong voxels[8];
    uchar least[3];  // the box of its surface cells, within the tile
    uchar most[3];
    ushort cells;
} SurfacePatch;
