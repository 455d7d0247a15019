// A *spot* is where one voxel of the output lies: its address in a buffer, or its index in a texture. A kernel that steps
// from spot to spot writes either at no cost to the other. A CPU's schedule writes only buffers, and uses the address.
#pragma once
#include <brick.cl>

#ifdef OUTPUT_TEXTURE

typedef int3 OutputSpot;

// Of a position that the brick holds.
INLINE OutputSpot spot_at(OUTPUT_MEMORY output, const Brick* brick, int3 position) {
    return (int3)(index_within(brick, 0, position.x), index_within(brick, 1, position.y) * OUTPUT_COMPONENTS,
                  index_within(brick, 2, position.z));
}

// So many voxels, rows and slices further on. Each component has a row of its own.
INLINE OutputSpot spot_after(OutputSpot spot, const Brick* brick, int x, int rows, int z) {
    return spot + (int3)(x, rows, z);
}

INLINE OutputSpot spot_beside(OutputSpot spot, int x) {
    return spot + (int3)(x, 0, 0);
}

INLINE void write_spot(OUTPUT_MEMORY output, OutputSpot spot, Output value) {
    write_output(output, 0, spot.x, spot.y, spot.z, value);
}

#else

typedef global Output* OutputSpot;

// Macros, since a spot is no pointer that a function's own `restrict` parameter would vouch for.
#define spot_at(output, brick, position) \
    further(output, offset_of(brick, (position).x, (position).y, (position).z), brick)
#define write_spot(output, spot, value) (*(spot) = (value))

INLINE OutputSpot spot_after(OutputSpot spot, const Brick* brick, int x, int rows, int z) {
    return further(spot, z * brick->slice_pitch + rows * (long)((ulong)brick->row_pitch / OUTPUT_COMPONENTS) + x, brick);
}

INLINE OutputSpot spot_beside(OutputSpot spot, int x) {
    return spot + x;
}

#endif
