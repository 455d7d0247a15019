// For workers that compute in float: how voxels are staged, and how results are written.
#pragma once
#define LANE_BITS 32
#include <frameworks/mask_flags.cl>
#include <frameworks/spots.cl>
#include <worker.cl>

DEFINE_VECTOR(Floats, float, LANES)
DEFINE_VECTOR(Ints, int, LANES)
#define AS_FLOATS(value) REINTERPRET(value, Floats, float, LANES)
#define AS_INTS(value) REINTERPRET(value, Ints, int, LANES)

typedef float Staged;

// A factor for the voxels, though not for the fill.
#ifndef STAGED_SCALE
#define STAGED_SCALE 1.0f
#endif

INLINE float stage_one(Input value) {
    return (float)value * STAGED_SCALE;
}

#ifdef CPU_SCHEDULE

DEFINE_VECTOR(Inputs, INPUT, LANES)
DEFINE_VECTOR(Outputs, OUTPUT, LANES)

INLINE void stage_vector(global const Input* from, global float* to) {
    store_Floats(CONVERT(load_Inputs(from), Floats, float, LANES) * STAGED_SCALE, to);
}

// Writes the first `count` lanes, and ORs them into `written`.
INLINE void write_floats(Floats values, int count, OUTPUT_MEMORY output, OutputSpot to, Ints* written) {
#if OUTPUT_FLOAT
    if (count >= LANES) return store_Floats(values, to);
#elif OUTPUT_BITS < 32
    if (count >= LANES) {
        Ints rounded = AS_INTS(values + ROUNDER) - as_int(ROUNDER);
        rounded = VECTOR_MIN(VECTOR_MAX(rounded, (Ints)((int)OUTPUT_LOWEST)), (Ints)((int)OUTPUT_HIGHEST));
        *written |= rounded;
        return store_Outputs(CONVERT(rounded, Outputs, OUTPUT, LANES), to);
    }
#endif
    const union {
        Floats all;
        float lane[LANES];
    } lanes = {values};
    uint bits = 0;
    ROLLED_LOOP for (int i = 0; i < lesser(count, LANES); ++i) {
        to[i] = to_output(lanes.lane[i]);
        bits |= bits_of(to[i]);
    }
    *written |= (int)bits;
}

// The same into a brick that `holds_other_type`.
INLINE void write_as_floats(Floats values, int count, global float* to) {
    if (count >= LANES) return store_Floats(values, to);
    const union {
        Floats all;
        float lane[LANES];
    } lanes = {values};
    PLAIN_LOOP for (int i = 0; i < count; ++i) to[i] = lanes.lane[i];
}

INLINE void raise_flags_for(Ints written, global uint* flags) {
    const union {
        Ints all;
        uint lane[LANES];
    } lanes = {written};
    uint bits = 0;
    for (int i = 0; i < LANES; ++i) bits |= lanes.lane[i];
    raise_flags(flags, flags_for(bits));
}

#else

INLINE void write_floats(Floats value, int count, OUTPUT_MEMORY output, OutputSpot to, Ints* written) {
    if (own_lane() >= count) return;
    const Output result = to_output(value);
    write_spot(output, spot_beside(to, own_lane()), result);
    *written |= bits_of(result);
}

INLINE void write_as_floats(Floats value, int count, global float* to) {
    if (own_lane() < count) to[own_lane()] = value;
}

INLINE void raise_flags_for(Ints written, global uint* flags) {
    raise_flags(flags, flags_for(written));
}

#endif
