// `rank_of` for the first input in any type. WIDE_TYPE tells those of 64 bits apart.
#pragma once
#include <frameworks/reduction_types.cl>

#ifdef WIDE_TYPE
#include <frameworks/wide.cl>
typedef ulong Rank;

INLINE Rank rank_of(Input value) {
    return WIDE_TYPE == WIDE_UNSIGNED ? value : WIDE_TYPE == WIDE_FLOAT && (long)value < 0 ? ~value : value ^ WIDE_SIGN;
}
#define IS_NAN(value) wide_is_nan(value, WIDE_TYPE)
#else
typedef uint Rank;
#define IS_NAN(value) ((float)(value) != (float)(value))
#endif
