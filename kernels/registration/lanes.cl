// Vectors of the registration kernels. On a CPU they fill a register, and on a GPU they are one number, so
// that one text serves both. A comparison gives Ints, for `?:`.
#pragma once
#include <brick.cl>

#ifdef CPU_SCHEDULE
#include <vectors.cl>
#define LANES LANES_OF(32)
#define GROUP_SIZE 1
#else
#define LANES 1
#define GROUP_SIZE (32 * GROUP_ROWS)
#define DEFINE_VECTOR(Name, scalar, lanes)                      \
    typedef scalar Name;                                        \
    INLINE Name load_##Name(global const scalar* from) {        \
        return *from;                                           \
    }                                                           \
    INLINE void store_##Name(Name value, global scalar* to) {   \
        *to = value;                                            \
    }
#define CONVERT(value, Name, scalar, lanes) ((scalar)(value))
#endif

DEFINE_VECTOR(Floats, float, LANES)
DEFINE_VECTOR(Ints, int, LANES)

#define to_floats(value) CONVERT(value, Floats, float, LANES)
#define to_ints(value) CONVERT(value, Ints, int, LANES)

// NaN gives `low`.
INLINE Floats held_within(Floats value, float low, float high) {
    value = value > low ? value : (Floats)low;
    return value < high ? value : (Floats)high;
}
