// Keys: signed integers of the input's width that sort as its values do. Every processor compares those
// quickly and exactly. Among floats, -0 comes just before 0, and every NaN last.
#pragma once
#include <types.cl>

#define KEY TYPE(INPUT_BITS, 1, 0)
#define UNSIGNED_KEY TYPE(INPUT_BITS, 0, 0)
typedef KEY Key;

// Both work on one value or on a vector. `bits` is a voxel reinterpreted as keys.
#if INPUT_FLOAT
#define FLIP_NEGATIVE(bits) ((bits) ^ (((bits) >> 31) & 0x7fffffff))
#define BITS_TO_KEY(bits) (((bits) & 0x7fffffff) > 0x7f800000 ? 0x7fc00000 : FLIP_NEGATIVE(bits))
#define KEY_TO_BITS(key) FLIP_NEGATIVE(key)
#else
#define BITS_TO_KEY(bits) ((bits) ^ (Key)(INPUT_SIGNED ? 0 : 1U << (INPUT_BITS - 1)))
#define KEY_TO_BITS(key) BITS_TO_KEY(key)
#endif

INLINE Key key_of(Input value) {
    const Key bits = JOIN(as_, KEY)(value);
    return BITS_TO_KEY(bits);
}

INLINE Input value_of(Key key) {
    return JOIN(as_, INPUT)((Key)KEY_TO_BITS(key));
}
