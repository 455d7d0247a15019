// Frames of one size that lie in a buffer, each in a *slot*. A voxel of which nothing is known is NaN.
//
// Rows are padded to whole vectors, and the buffer has GUARD floats before its first slot and after its last.
// So a vector may be read that hangs over either end of a row, if its lanes beyond are ignored.
#pragma once
#include <registration/lanes.cl>

typedef struct {
    int side[3];
    int pitch;
} Frames;

INLINE int pitch_along(const Frames* frames, int axis) {
    return axis == 0 ? 1 : axis == 1 ? frames->pitch : frames->pitch * frames->side[1];
}

INLINE long row_at(const Frames* frames, int slot, int y, int z) {
    return GUARD + (((long)slot * frames->side[2] + z) * frames->side[1] + y) * frames->pitch;
}

INLINE Floats lane_numbers(void) {
    Floats numbers;
    for (int lane = 0; lane < LANES; ++lane) ((float*)&numbers)[lane] = (float)lane;
    return numbers;
}

#define is_finite(value) ((value) * 0.0f == 0.0f)
