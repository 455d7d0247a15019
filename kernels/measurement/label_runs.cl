// What <measurement/by_label.cl> hands to a kernel.
#pragma once
#include <brick.cl>
#include <measurement/tallies.cl>

// Voxels of one label in a line: along x on a CPU, and along y on a GPU.
typedef struct {
    int3 start;  // in the volume
    int length;
    uint label;
    global const Second* second;  // the first of the second input's voxels
    long step;                    // from one of those to the next
} Run;

INLINE int3 size_of_run(const Run* run) {
#ifdef CPU_SCHEDULE
    return (int3)(run->length, 1, 1);
#else
    return (int3)(1, run->length, 1);
#endif
}
