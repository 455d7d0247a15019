// Flags that tell the host whether a smoothed volume is only 0 and 1, so that it can warn of a mask.
#pragma once
#include <brick.cl>

#define WROTE_NON_ZERO 1
#define WROTE_NON_BINARY 2

// `written` is the OR of integer outputs. With float outputs it is the filter's own flags.
INLINE uint flags_for(uint written) {
    if (OUTPUT_FLOAT) return written;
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
