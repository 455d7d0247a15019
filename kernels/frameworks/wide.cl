// float64 and 64-bit integers. Not every device has doubles, so each is held as the bits of a ulong, and its type is
// a constant argument.
#pragma once
#include <types.cl>

// In the order of volfilter::PixelType.
#define WIDE_UNSIGNED 0
#define WIDE_SIGNED 1
#define WIDE_FLOAT 2

#define WIDE_SIGN (1UL << 63)
#define WIDE_INFINITY (0x7ffUL << 52)
#define WIDE_FRACTION ((1UL << 52) - 1)
// What the exponent's field of a double has more than that of a float.
#define WIDER_BIAS 896

// What `wide_order` gives besides -1, 0 and 1.
#define UNORDERED 2

INLINE bool wide_is_negative(ulong value, int type) {
    return type != WIDE_UNSIGNED && (long)value < 0;
}

INLINE ulong wide_magnitude(ulong value, int type) {
    return type == WIDE_FLOAT ? value & ~WIDE_SIGN : wide_is_negative(value, type) ? -value : value;
}

INLINE ulong wide_with_sign(ulong magnitude, bool is_negative, int type) {
    return !is_negative ? magnitude : type == WIDE_FLOAT ? magnitude | WIDE_SIGN : -magnitude;
}

INLINE bool wide_is_nan(ulong value, int type) {
    return type == WIDE_FLOAT && wide_magnitude(value, type) > WIDE_INFINITY;
}

// Drops 1 to 63 bits, and rounds to nearest with ties to even.
INLINE ulong without_bits(ulong digits, long count) {
    const ulong kept = digits >> count;
    return kept + ((digits << (64 - count) | (kept & 1)) > WIDE_SIGN);
}

INLINE float double_to_float(ulong value) {
    const ulong magnitude = value & ~WIDE_SIGN;
    const long field = (long)(magnitude >> 52) - WIDER_BIAS;
    // A carry out of the digits adds to the exponent's field. A subnormal keeps fewer digits.
    const ulong digits = field > 0 ? magnitude - ((ulong)WIDER_BIAS << 52) : (value & WIDE_FRACTION) | 1UL << 52;
    const ulong rounded = without_bits(digits, field > 0 ? 29 : field > -33 ? 30 - field : 63);
    const ulong bits = magnitude > WIDE_INFINITY ? 0x7fc00000UL : rounded < 0x7f800000UL ? rounded : 0x7f800000UL;
    return as_float((uint)(bits | value >> 63 << 31));
}

// The double nearest to digits * 2^exponent.
INLINE ulong digits_to_double(ulong digits, int exponent) {
    const int zeros = (int)clz(digits | 1);
    return digits == 0 ? 0 : ((ulong)(exponent - zeros + 1085) << 52) + without_bits(digits << zeros, 11);
}

INLINE ulong float_to_double(float value) {
    const ulong magnitude = as_uint(value) & 0x7fffffff;
    const ulong bias = magnitude < 0x7f800000 ? WIDER_BIAS : 2 * WIDER_BIAS;
    const ulong bits = magnitude < 0x800000 ? digits_to_double(magnitude, -149) : (magnitude << 29) + (bias << 52);
    return wide_with_sign(bits, as_int(value) < 0, WIDE_FLOAT);
}

// Of the nearest integer. NaN gives 0, and from 2^64 on it is ULONG_MAX, which no double equals.
INLINE ulong whole_magnitude(ulong value, int type) {
    const ulong magnitude = wide_magnitude(value, type);
    if (type != WIDE_FLOAT) return magnitude;
    const long exponent = (long)(magnitude >> 52) - 1075;
    const ulong digits = (value & WIDE_FRACTION) | 1UL << 52;
    const ulong rounded = without_bits(digits, exponent > -1 ? 1 : exponent > -63 ? -exponent : 63);
    const ulong whole = exponent > 11 ? ULONG_MAX : exponent >= 0 ? digits << (exponent & 63) : rounded;
    return magnitude > WIDE_INFINITY ? 0 : whole;
}

// Rounded to nearest, and saturated at -`most_below` and `most`.
INLINE ulong wide_to_integer(ulong value, int type, ulong most_below, ulong most) {
    const ulong magnitude = whole_magnitude(value, type);
    return wide_is_negative(value, type) ? -(magnitude < most_below ? magnitude : most_below)
                                         : (magnitude < most ? magnitude : most);
}

INLINE ulong wide_to_double(ulong value, int type) {
    if (type == WIDE_FLOAT) return value;
    return wide_with_sign(digits_to_double(wide_magnitude(value, type), 0), wide_is_negative(value, type), WIDE_FLOAT);
}

INLINE int order_of_signed(bool a_is_negative, ulong a, bool b_is_negative, ulong b) {
    const int by_size = a_is_negative != b_is_negative ? (a | b) != 0 : (a > b) - (a < b);
    return a_is_negative ? -by_size : by_size;
}

// The sign of a - b, exactly.
INLINE int wide_order(ulong a, int a_type, ulong b, int b_type) {
    const bool a_is_negative = wide_is_negative(a, a_type);
    const bool b_is_negative = wide_is_negative(b, b_type);
    if (wide_is_nan(a, a_type) | wide_is_nan(b, b_type)) return UNORDERED;
    if ((a_type == WIDE_FLOAT) == (b_type == WIDE_FLOAT))
        return order_of_signed(a_is_negative, wide_magnitude(a, a_type), b_is_negative, wide_magnitude(b, b_type));

    // Rounding keeps the order. Where it makes the two equal, the double is whole.
    const ulong a_rounded = wide_to_double(a, a_type) & ~WIDE_SIGN;
    const ulong b_rounded = wide_to_double(b, b_type) & ~WIDE_SIGN;
    if (a_rounded != b_rounded) return order_of_signed(a_is_negative, a_rounded, b_is_negative, b_rounded);
    if (a_rounded == 1087UL << 52) return (a_type == WIDE_FLOAT ? a_is_negative : !b_is_negative) ? -1 : 1;  // 2^64
    return order_of_signed(a_is_negative, whole_magnitude(a, a_type), b_is_negative, whole_magnitude(b, b_type));
}
