// Keys for a filter on <frameworks/march.cl> that takes only minima and maxima. Voxels of up to 16 bits go two to a
// word, and many GPUs compare both in one instruction.
#pragma once
#include <keys.cl>
#include <frameworks/march_types.cl>

#define WORD int
#define VOXEL INPUT
typedef int Keys;

#if INPUT_BITS == 32

#define HALVES 1
// Long chains of min and max crash the compiler of Intel's CPU runtime 2026.2.
#define LESSER lesser
#define GREATER greater

INLINE Keys keys_of(const Input voxels[1]) {
    return key_of(voxels[0]);
}

INLINE Input voxel_of(Keys keys, int which_half) {
    return value_of(keys);
}

#else

#define HALVES 2
// Of these types, only ushort does not sort as a short.
#define SIGN_BITS (INPUT_BITS == 16 && !INPUT_SIGNED ? 0x80008000u : 0)

#ifdef PTX_PAIRS
// NVIDIA's compiler would take a short2 apart.
#define DEFINE_EXTREME(name, extreme)                               \
    INLINE Keys name(Keys a, Keys b) {                              \
        Keys both;                                                  \
        __asm__(#extreme ".s16x2 %0, %1, %2;" : "=r"(both) : "r"(a), "r"(b)); \
        return both;                                                \
    }
#else
#define DEFINE_EXTREME(name, extreme)                       \
    INLINE Keys name(Keys a, Keys b) {                      \
        return as_int(extreme(as_short2(a), as_short2(b))); \
    }
#endif
DEFINE_EXTREME(LESSER, min)
DEFINE_EXTREME(GREATER, max)

INLINE Keys keys_of(const Input voxels[2]) {
    return as_int(((uint)(ushort)voxels[0] | (uint)voxels[1] << 16) ^ SIGN_BITS);
}

INLINE Input voxel_of(Keys keys, int which_half) {
    return (Input)((as_uint(keys) ^ SIGN_BITS) >> (16 * which_half));
}

#endif
