// A cell's objects, as the kernels of runs.cl, join.cl and paint.cl hand them on in the scratch.
//
// A *run* is a stretch of one row that belongs together. Runs are numbered in x-fastest order, and form a forest in
// which a parent always comes before its child. So an object's root is its first run.
#pragma once
#include <frameworks/words.cl>

// cell.hpp has the same. The scratch begins with what the host reads or writes.
typedef struct {
    int box[3];
    // Where each array begins in the scratch.
    uint totals;   // of all runs, and then what each worker has counted
    uint members;  // words: the voxels that belong to objects
    uint starts;   // words: those that begin a run
    uint before;   // for each word, the runs that begin before it
    uint parents;  // for each run
} Cell;

#define RUN_TOTAL 0
#define WORKER_TOTALS 1

// Once the objects are numbered, a root holds this and its object's number, and every other run its root.
#define NUMBERED 0x80000000U

// `CellObject` in cell.hpp.
typedef struct {
    uint first;   // its first voxel, counted through the box
    uint voxels;  // outside the halo; and IS_MARKED
} CellObject;

#define IS_MARKED 0x80000000U

INLINE int3 box_of(const Cell* cell) {
    return (int3)(cell->box[0], cell->box[1], cell->box[2]);
}

typedef struct {
    uint members, starts, before;
} Word;

INLINE Word word_at(global const uint* scratch, const Cell* cell, int word) {
    return (Word){scratch[cell->members + word], scratch[cell->starts + word], scratch[cell->before + word]};
}

// The last run that begins at or before a bit. Bit -1 is the end of the word before.
INLINE uint run_at(Word word, int bit) {
    return word.before + popcount(word.starts & ((2U << (bit & 31)) - 1) & (uint) ~(bit >> 31)) - 1;
}

INLINE uint object_of(global const uint* parents, uint run) {
    const uint parent = parents[run];
    return parents[parent & NUMBERED ? run : parent] & ~NUMBERED;
}

// Of `value` over the worker's work-items: the sum of those before this one, and of all. All must call it.
INLINE uint2 sums_in_worker(uint value, local uint* sums) {
#ifdef CPU_SCHEDULE
    return (uint2)(0, value);
#else
    const int item = own_item();
    uint sum = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[item] = sum;
#pragma unroll
    for (int step = 1; step < WORKER_SIZE; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += item >= step ? sums[item - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[item] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return (uint2)(sum - value, sums[WORKER_SIZE - 1]);
#endif
}

// Numbering takes two kernels. In the first, each worker counts what is in its share.
INLINE void set_worker_total(uint counted, global uint* totals, local uint* sums) {
    const uint total = sums_in_worker(counted, sums).y;
    if (own_item() == 0) totals[WORKER_TOTALS + get_group_id(0)] = total;
}

// In the second, it goes on from what the workers before it have counted.
INLINE uint total_of_earlier_workers(global const uint* totals, local uint* sums) {
    uint sum = 0;
    PLAIN_LOOP for (int i = own_item(); i < (int)get_group_id(0); i += WORKER_SIZE) sum += totals[WORKER_TOTALS + i];
    return sums_in_worker(sum, sums).y;
}

INLINE bool is_last_of_all(void) {
    return get_global_id(0) == get_global_size(0) - 1;
}
