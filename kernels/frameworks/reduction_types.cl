// What a reduction works with; see <frameworks/reduction.cl>.
#pragma once
#include <brick.cl>
#if INPUT_BITS < 64
#include <keys.cl>
#endif

#ifdef CPU_SCHEDULE
#define GROUP_WIDTH 1
#else
#define GROUP_WIDTH 32
#endif

#define GROUP_WORDS 2048

// For a value that <frameworks/counting.cl> is to skip.
#define NO_BIN UINT_MAX

typedef struct {
    global const float* table;  // the stage's constants
    local uint* group;          // GROUP_WORDS for the work-group, undefined at first
    global uint* result;        // zero at first; the host reads it back
    global const Second* second;  // the current row of the last input
    global const uchar* mask;     // and of the mask, if MASKED
} Shared;

INLINE bool is_in_mask(Shared shared, int x) {
#ifdef MASKED
    return shared.mask[x] != 0;
#else
    return true;
#endif
}

// A row's voxels are dealt to GROUP_WIDTH work-items. These give how many one has, and where.
INLINE int own_column(int i) {
    return GROUP_WIDTH == 1 ? i : i * GROUP_WIDTH + (int)get_local_id(0);
}

INLINE int own_columns(int length) {
    return ceil_div(length - own_column(0), GROUP_WIDTH);
}

INLINE bool is_finite(Input value) {
#if INPUT_FLOAT
    return (as_uint(value) & 0x7f800000) != 0x7f800000;
#else
    return true;
#endif
}

#if INPUT_BITS < 64
// Keys shifted so that they sort as unsigned numbers.
INLINE uint rank_of(Input value) {
    return (uint)(int)key_of(value) + (1U << (INPUT_BITS - 1));
}
#endif
