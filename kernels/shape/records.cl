// The results of a launch whose number is not known beforehand; see `RecordReduction`. They follow a count of all
// that wanted a place, from which the host tells whether to launch again on less.
#pragma once
#include <brick.cl>

#define HEADER_BYTES 16

// Takes `count` places, and gives the first.
INLINE uint reserve(global uchar* scratch, uint count) {
    return atomic_add((global uint*)scratch, count);
}

#define records_in(scratch) ((global Record*)((scratch) + HEADER_BYTES))
