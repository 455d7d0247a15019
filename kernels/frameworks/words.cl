// A box of a mask as *words*: 32 neighbours along x, a bit each, the first in the lowest. Rows begin with a new word.
//
// A worker has one unbroken share of the words. It is a work-item on a CPU, and a work-group on a GPU.
#pragma once
#include <brick.cl>

#ifdef CPU_SCHEDULE
#define WORKER_SIZE 1
#else
#define WORKER_SIZE (32 * GROUP_ROWS)
#endif

#define WORD_KERNEL KERNEL(WORKER_SIZE, 1, 1)
#define own_item() (WORKER_SIZE == 1 ? 0 : (int)get_local_id(0))

typedef struct {
    int begin, end;
} Share;

INLINE Share own_share(int count) {
    const int each = ceil_div(count, get_num_groups(0) * WORKER_SIZE) * WORKER_SIZE;
    const int begin = lesser(each * get_group_id(0), count);
    return (Share){begin, lesser(begin + each, count)};
}

INLINE int words_in_row(int3 box) {
    return (box.x + 31) >> 5;
}

INLINE int words_in(int3 box) {
    return words_in_row(box) * box.y * box.z;
}

typedef struct {
    int word;
    int x, y, z;  // of its first voxel, within the box
    int end;      // of the worker's share
} Place;

INLINE Place place_of(int word, int end, int3 box) {
    const int row = word / words_in_row(box);
    return (Place){word, (word - row * words_in_row(box)) * 32, row % box.y, row / box.y, end};
}

INLINE Place first_place(int3 box) {
    const Share share = own_share(words_in(box));
    return place_of(share.begin + own_item(), share.end, box);
}

INLINE Place next_place(Place at, int3 box) {
    if (WORKER_SIZE > 1) return place_of(at.word + WORKER_SIZE, at.end, box);
    if (at.x + 32 < box.x) return (Place){at.word + 1, at.x + 32, at.y, at.z, at.end};
    if (at.y + 1 < box.y) return (Place){at.word + 1, 0, at.y + 1, at.z, at.end};
    return (Place){at.word + 1, 0, 0, at.z + 1, at.end};
}

#define FOR_OWN_WORDS(at, box) for (Place at = first_place(box); at.word < at.end; at = next_place(at, box))

// The lowest `count` bits, for 1 to 32.
INLINE uint low_bits(int count) {
    return UINT_MAX >> (32 - count);
}

// For bits that are not all zero.
INLINE int lowest_bit(uint bits) {
    return 31 - (int)clz(bits & -bits);
}

// Voxels come as unsigned integers of their own size. `magnitude` leaves out a float's sign, so that -0 is zero.
INLINE bool is_non_zero(Input value, uint magnitude) {
    return (INPUT_BITS == 32 ? (uint)value & magnitude : (uint)value) != 0;
}

INLINE uint gather_non_zeros(global const Input* voxels, int count, uint magnitude) {
    uint bits = 0;
    for (int i = 0; i < count; ++i) bits |= is_non_zero(voxels[i], magnitude) ? 1U << i : 0;
    return bits;
}

// A compiler makes much better code for a constant count.
INLINE uint non_zeros(global const Input* voxels, int count, uint magnitude) {
    return count == 32 ? gather_non_zeros(voxels, 32, magnitude) : gather_non_zeros(voxels, count, magnitude);
}
