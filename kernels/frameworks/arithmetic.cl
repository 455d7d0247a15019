// What expressions call: rounding, and operations that round only once whatever the device and however wide an
// integer. They use plain comparisons, because POCL does not vectorise its conversion and rounding functions.
#pragma once
#include <frameworks/wide.cl>

#define SIGN_BIT 0x80000000U
#define INFINITY_BITS 0x7f800000U
// A float holds every integer up to this.
#define FLOAT_INTEGERS (1L << 24)

INLINE float magnitude_of(float value) {
    return as_float(as_uint(value) & ~SIGN_BIT);
}

INLINE float with_sign_of(float value, float magnitude) {
    return as_float(as_uint(magnitude) | (as_uint(value) & SIGN_BIT));
}

// Which NaN an operation gives is up to the compiler, and may differ between a loop's vectors and its tail.
INLINE float one_nan(float value) {
    return as_float(value == value ? as_uint(value) : 0x7fc00000U);
}

// Ties go to even. From 2^23 on, floats have no fraction.
INLINE float nearest_whole(float value) {
    const float magnitude = magnitude_of(value);
    return with_sign_of(value, magnitude < 0x1p23f ? (magnitude + 0x1p23f) - 0x1p23f : magnitude);
}

INLINE float whole_below(float value) {
    const float nearest = nearest_whole(value);
    return nearest > value ? nearest - 1 : nearest;
}

INLINE float whole_above(float value) {
    return -whole_below(-value);
}

INLINE float whole_towards_zero(float value) {
    return with_sign_of(value, whole_below(magnitude_of(value)));
}

// These three round to nearest and saturate, and give 0 for NaN. This one is for limits of under 2^22.
INLINE int round_within(float value, float lowest, float highest) {
    value = value == value ? value : 0.0f;
    value = value > lowest ? value : lowest;
    value = value < highest ? value : highest;
    return as_int(value + ROUNDER) - as_int(ROUNDER);
}

INLINE int round_to_int(float value) {
    const int within = (int)nearest_whole(magnitude_of(value) < 0x1p31f ? value : 0.0f);
    return value >= 0x1p31f ? INT_MAX : value <= -0x1p31f ? INT_MIN : within;
}

INLINE uint round_to_uint(float value) {
    const uint within = (uint)nearest_whole((value > 0) & (value < 0x1p32f) ? value : 0.0f);
    return value >= 0x1p32f ? UINT_MAX : within;
}

// `rest` is a fraction, or else not finite or far larger than `whole`. Where a float cannot hold `whole`, ties
// fall on integers, and a fraction only decides them.
INLINE float rounded_sum(long whole, float rest) {
    const bool only_decides = ((whole > FLOAT_INTEGERS) | (whole < -FLOAT_INTEGERS)) & (magnitude_of(rest) < 1);
    const long halves = 2 * whole + (only_decides ? (rest > 0) - (rest < 0) : 0);
    return (float)halves * 0.5f + (only_decides ? 0.0f : rest);
}

INLINE float mixed_sum(long a, float b) {
    const long whole = (long)(magnitude_of(b) < 0x1p60f ? b : 0.0f);
    return rounded_sum(a + whole, b - (float)whole);
}

// A float, or an integer of up to 2^36, whose magnitude is digits * 2^exponent.
typedef struct {
    ulong digits;
    int exponent;
    float nearest;
} Exact;

INLINE Exact exact_integer(long value) {
    const Exact exact = {(ulong)(value < 0 ? -value : value), 0, (float)value};
    return exact;
}

INLINE Exact exact_float(float value) {
    const int field = as_uint(value) >> 23 & 0xff;
    const uint fraction = as_uint(value) & 0x7fffff;
    const Exact exact = {field == 0 ? fraction : fraction | 0x800000, (field == 0 ? 1 : field) - 150, value};
    return exact;
}

INLINE bool are_floats(Exact a, Exact b) {
    return (a.digits <= FLOAT_INTEGERS) & (b.digits <= FLOAT_INTEGERS);
}

// Zero, an infinity or NaN: every device multiplies and divides those as IEEE 754 says.
INLINE bool is_special(Exact a) {
    return (a.digits == 0) | ((as_uint(a.nearest) & INFINITY_BITS) == INFINITY_BITS);
}

// The float nearest to digits * 2^exponent, which is not zero, with the sign of a * b.
INLINE float round_digits(ulong digits, int exponent, Exact a, Exact b) {
    const uint sign = (as_uint(a.nearest) ^ as_uint(b.nearest)) & SIGN_BIT;
    const int zeros = (int)clz(digits);
    digits <<= zeros;
    const int field = exponent - zeros + 63 + 127;
    if (field >= 255) return as_float(sign | INFINITY_BITS);
    const int dropped_bits = field >= 1 ? 40 : 41 - field;  // a subnormal keeps fewer than 24
    if (dropped_bits > 64) return as_float(sign);
    const uint kept = (uint)(digits >> 1 >> (dropped_bits - 1));
    const ulong dropped = digits << (64 - dropped_bits);
    const uint round_up = (dropped | (kept & 1)) > 1UL << 63;
    // The leading digit, and a carry out of the others, add to the exponent's field.
    return as_float(sign | (((uint)(field >= 1 ? field - 1 : 0) << 23) + kept + round_up));
}

// The digits' product must fit 64 bits.
INLINE float product(Exact a, Exact b) {
    if (are_floats(a, b) || is_special(a) || is_special(b)) return a.nearest * b.nearest;
    return round_digits(a.digits * b.digits, a.exponent + b.exponent, a, b);
}

INLINE float quotient(Exact a, Exact b) {
#ifdef ROUNDS_DIVISION
    if (are_floats(a, b)) return a.nearest / b.nearest;
#endif
    if (is_special(a) || is_special(b)) return a.nearest / b.nearest;
    // This leaves at least 27 digits, so the last one can stand for the remainder.
    const int zeros = (int)clz(a.digits);
    const ulong dividend = a.digits << zeros;
    const ulong digits = dividend / b.digits;
    return round_digits(digits | (digits * b.digits != dividend), a.exponent - zeros - b.exponent, a, b);
}

INLINE float float_quotient(float a, float b) {
#ifdef ROUNDS_DIVISION
    return a / b;
#else
    return quotient(exact_float(a), exact_float(b));
#endif
}
