// A *tally* is a record of 32-bit words, zero at first: some maxima, and then sums of several words each, the
// lowest first. Neither depends on the order of its terms. On a CPU a work-item has its tallies to itself.
#pragma once
#include <types.cl>

INLINE void raise_to(global uint* maximum, uint value) {
#ifdef CPU_SCHEDULE
    *maximum = value > *maximum ? value : *maximum;
#else
    atomic_max(maximum, value);
#endif
}

INLINE void add_word(global uint* sum, uint value) {
    for (; value != 0; ++sum) {
#ifdef CPU_SCHEDULE
        const uint before = *sum;
        *sum = before + value;
#else
        const uint before = atomic_add(sum, value);
#endif
        value = before + value < before;  // the carry
    }
}

INLINE void add_long(global uint* sum, ulong value) {
    add_word(sum, (uint)value);
    add_word(sum + 1, (uint)(value >> 32));
}

// Adds value * 2^shift.
static void add_shifted(global uint* sum, ulong value, uint shift) {
    add_long(sum + shift / 32, value << shift % 32);
    add_word(sum + shift / 32 + 2, (uint)(value >> 32 << shift % 32 >> 32));
}

INLINE uint larger(uint a, uint b) {
    return a > b ? a : b;
}

// Sorts as the floats do, if they are not NaN.
INLINE uint rank_of_float(float value) {
    return as_uint(value) ^ (as_int(value) < 0 ? UINT_MAX : 0x80000000U);
}

// Left alone, clang takes vectors of half a register, and several at a time, so that a short run fills none.
#if VECTOR_BYTES >= 64
#define ONE_VECTOR_AT_A_TIME _Pragma("clang loop vectorize_width(16) interleave_count(1) vectorize_predicate(enable)")
#elif defined(CPU_SCHEDULE)
#define ONE_VECTOR_AT_A_TIME _Pragma("clang loop interleave_count(1)")
#else
#define ONE_VECTOR_AT_A_TIME
#endif
