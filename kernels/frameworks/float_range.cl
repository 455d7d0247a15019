// Keeps squares within the range of floats, by powers of two, which change no digit.
// For a framework that has defined Floats, Ints, AS_FLOATS and AS_INTS.
#pragma once

// Brings the greatest of the values to about 1, and gives the factor that undoes that. What comes of an
// integer volume is within range as it is.
INLINE Floats normalise(Floats* values, int count) {
#if INPUT_FLOAT
    Ints exponent = 0x00800000;
#pragma unroll
    for (int i = 0; i < count; ++i) {
        const Ints own = AS_INTS(values[i]) & 0x7f800000;
        exponent = own > exponent ? own : exponent;
    }
    exponent = exponent > 0x7e800000 ? (Ints)0x7e800000 : exponent;
#pragma unroll
    for (int i = 0; i < count; ++i) values[i] *= AS_FLOATS(0x7f000000 - exponent);
    return AS_FLOATS(exponent);
#else
    return 1.0f;
#endif
}
