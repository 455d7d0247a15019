// For a framework that has defined Floats, Ints, AS_FLOATS and AS_INTS.
#pragma once

// 2^power for a power of at most 60, within 3e-6 of it. POCL's own takes ten times as long. It stays at 2^-60
// for lower powers and for NaN, so that sums of weights are never zero or denormal.
INLINE Floats decay(Floats power) {
    power = power > -60.0f ? power : (Floats)(-60.0f);
    const Floats rounded = power + ROUNDER;
    const Floats rest = power - (rounded - ROUNDER);
    // The minimax polynomial for 2^rest, from -1/2 to 1/2, that is 1 at 0.
    Floats sum = fma(rest, (Floats)0.009582853f, (Floats)0.055906428f);
    sum = fma(sum, rest, (Floats)0.24024099f);
    sum = fma(sum, rest, (Floats)0.69312419f);
    sum = fma(sum, rest, (Floats)1.0f);
    return AS_FLOATS(AS_INTS(sum) + (AS_INTS(rounded) << 23));
}
