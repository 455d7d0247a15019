// What the three schedules of a separable filter share. Each filters along x, then y, then z, in float, and
// adds an output's taps in order from the lowest position, with fma. So all give the same bits.
//
// The taps of the three axes follow each other, 2 * radius + 1 each.
#pragma once
#include <brick.cl>

// Flags for the host, which warns of a smoothed mask.
#define WROTE_NON_ZERO 1
#define WROTE_NON_BINARY 2

// `written` is the OR of integer outputs.
INLINE uint flags_for(uint written) {
    return (written != 0 ? WROTE_NON_ZERO : 0) | (written > 1 ? WROTE_NON_BINARY : 0);
}

INLINE uint bits_of(Output value) {
#if OUTPUT_FLOAT
    return 0;
#else
    return (uint)value;
#endif
}

// For a work-group, so that only one of its work-items queues for the global atomic. All must call it.
INLINE void raise_group_flags(global uint* flags, local uint* gathered, uint written, bool leader) {
#if !OUTPUT_FLOAT
    if (leader) *gathered = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (written != 0) atomic_or(gathered, flags_for(written));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (leader) raise_flags(flags, *gathered);
#endif
}
