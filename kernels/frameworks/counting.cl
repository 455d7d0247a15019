// A reduction that counts values in bins. It defines `Parameters`, with their number `bins`, and
//
//     uint bin_of(Input value, Shared shared, const Parameters*)
//
// which may give NO_BIN, and then includes this.
//
// On a CPU each work-item has bins of its own in the result, which the host adds up. On a GPU a work-group
// counts in local memory if the bins fit there. Either way a run of equal values, such as a background, is
// counted at once.

typedef struct {
    uint bin;
    uint count;
} State;

INLINE void count(const State* run, Shared shared, const Parameters* p) {
#ifdef CPU_SCHEDULE
    shared.result[get_global_id(1) * p->bins + run->bin] += run->count;
#else
    if (p->bins <= GROUP_WORDS) {
        atomic_add(shared.group + run->bin, run->count);
    } else {
        atomic_add(shared.result + run->bin, run->count);
    }
#endif
}

INLINE uint place_in_group(void) {
    return get_local_id(1) * GROUP_WIDTH + get_local_id(0);
}

INLINE State begin(Shared shared, const Parameters* p) {
#ifndef CPU_SCHEDULE
    for (uint bin = place_in_group(); bin < GROUP_WORDS; bin += GROUP_WIDTH * GROUP_ROWS) shared.group[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    const State run = {0, 0};
    return run;
}

INLINE void add_to_bin(State* run, uint bin, Shared shared, const Parameters* p) {
    if (bin == NO_BIN) return;
    if (bin != run->bin) {
        count(run, shared, p);
        run->bin = bin;
        run->count = 0;
    }
    ++run->count;
}

#ifdef CPU_SCHEDULE

#define ADDS_ROWS
#define BLOCK 64

INLINE uint bin_at(global const Input* values, int x, Shared shared, const Parameters* p) {
    const uint bin = bin_of(values[x], shared, p);
    return is_in_mask(shared, x) ? bin : NO_BIN;
}

// Counting cannot be vectorised, but finding the bins can, and so can telling whether a block has one bin, or
// none. No branch depends on a single value, which noise would make unpredictable.
INLINE void add_row(State* run, global const Input* values, int length, Shared shared, const Parameters* p) {
    global uint* counts = shared.result + get_global_id(1) * p->bins;
    int x = 0;
    for (; x + BLOCK <= length; x += BLOCK) {
        uint bins[BLOCK];
        uint in_all = NO_BIN;
        uint in_any = 0;
#pragma unroll 1
        for (int i = 0; i < BLOCK; ++i) {
            bins[i] = bin_at(values, x + i, shared, p);
            in_all &= bins[i];
            in_any |= bins[i];
        }
        if (in_all == in_any) {
            if (in_all != NO_BIN) counts[in_all] += BLOCK;
        } else if (in_any != NO_BIN) {
#pragma unroll 8
            for (int i = 0; i < BLOCK; ++i) ++counts[bins[i]];
        } else {
            ulong left = 0;
#pragma unroll 1
            for (int i = 0; i < BLOCK; ++i) left |= (ulong)(bins[i] != NO_BIN) << i;
            for (; left != 0; left &= left - 1) ++counts[bins[63 - clz(left & -left)]];
        }
    }
    for (; x < length; ++x) add_to_bin(run, bin_at(values, x, shared, p), shared, p);
}

#else

INLINE void add(State* run, Input value, Shared shared, const Parameters* p) {
    add_to_bin(run, bin_of(value, shared, p), shared, p);
}

#endif

INLINE void end(State* run, Shared shared, const Parameters* p) {
    count(run, shared, p);
#ifndef CPU_SCHEDULE
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint bin = place_in_group(); bin < GROUP_WORDS; bin += GROUP_WIDTH * GROUP_ROWS) {
        if (shared.group[bin] != 0) atomic_add(shared.result + bin, shared.group[bin]);
    }
#endif
}

#include <frameworks/reduction.cl>
