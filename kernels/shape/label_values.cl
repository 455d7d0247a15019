// Counts how often each value of the first input stands within each label of the second. A work-group takes a share
// of the voxels at a time, in a hash table of its own. A slot names the voxel that took it, rather than holding a
// label and a value, so that one atomic word claims it. NaN is not counted.
#include <measurement/ranks.cl>
#include <shape/records.cl>

// `Weight` on the host.
typedef struct {
    ulong owner;
    ulong place;
    ulong weight;
} Record;

typedef struct {
    uint voxel;  // from 1
    uint count;
    int next;  // of the slots that one work-item has claimed, or -1
} Slot;

#define GROUP_SIZE (GROUP_WIDTH * GROUP_ROWS)

// Gives the voxel that had the slot before, or 0.
INLINE uint claim(global Slot* slot, uint voxel) {
#ifdef CPU_SCHEDULE
    const uint before = slot->voxel;
    if (before == 0) slot->voxel = voxel;
    return before;
#else
    return atomic_cmpxchg(&slot->voxel, 0, voxel);
#endif
}

INLINE void count_one(global Slot* slot) {
#ifdef CPU_SCHEDULE
    ++slot->count;
#else
    atomic_inc(&slot->count);
#endif
}

INLINE uint take(global uint* word) {
#ifdef CPU_SCHEDULE
    const uint before = *word;
    *word = 0;
    return before;
#else
    return atomic_xchg(word, 0);
#endif
}

INLINE int3 place_of(uint voxel, int3 extent) {
    const uint row = voxel / (uint)extent.x;
    return (int3)(voxel - row * extent.x, row % (uint)extent.y, row / (uint)extent.y);
}

#define AT(voxels, brick, place) (voxels)[(place).x + (place).y * (brick).row_pitch + (place).z * (brick).slice_pitch]

// It takes `count` shares from the number `first`. Each has 2^share_bits voxels, and twice as many slots.
KERNEL(GROUP_SIZE, 1, 1) void count_values(global const INPUT* restrict values, Brick values_in,
                                           global const SECOND* restrict labels, Brick labels_in, int3 start,
                                           int3 extent, int share_bits, int first, int count, uint capacity,
                                           global uchar* scratch) {
    const int slots = 2 << share_bits;
    const int item = GROUP_SIZE == 1 ? 0 : get_local_id(0);
    const uint voxels = extent.x * extent.y * extent.z;
    global Slot* table = (global Slot*)(records_in(scratch) + capacity) + get_group_id(0) * slots;
    values += offset_of(&values_in, start.x, start.y, start.z);
    labels += offset_of(&labels_in, start.x, start.y, start.z);
    for (int i = 0; i < slots; i += GROUP_SIZE) table[i + item].voxel = table[i + item].count = 0;

    for (int share = first + get_group_id(0); share < first + count; share += get_num_groups(0)) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        int claimed = -1;
        uint claims = 0;
        uint voxel = ((uint)share << share_bits) + item;
        int3 at = place_of(voxel, extent);
        for (int i = 0; i < slots / 2; i += GROUP_SIZE, voxel += GROUP_SIZE, at.x += GROUP_SIZE) {
            if (at.x >= extent.x) at = place_of(voxel, extent);
            const Second label = voxel < voxels ? AT(labels, labels_in, at) : 0;
            if (!(label > 0)) continue;
            const Input value = AT(values, values_in, at);
            if (IS_NAN(value)) continue;
            const ulong rank = rank_of(value);
            const ulong mixed = (rank ^ rank >> 32) + (uint)label * 0xc2b2ae3d27d4eb4fUL;
            for (int slot = mixed * 0x9e3779b97f4a7c15UL >> (63 - share_bits);; slot = (slot + 1) & (slots - 1)) {
                const uint before = claim(table + slot, voxel + 1);
                if (before == 0) {
                    table[slot].next = claimed;
                    claimed = slot;
                    ++claims;
                } else {
                    const int3 other = place_of(before - 1, extent);
                    if (AT(labels, labels_in, other) != label || rank_of(AT(values, values_in, other)) != rank) continue;
                }
                count_one(table + slot);
                break;
            }
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
        for (uint place = claims > 0 ? reserve(scratch, claims) : 0; claimed >= 0; claimed = table[claimed].next, ++place) {
            const int3 own = place_of(take(&table[claimed].voxel) - 1, extent);
            const Record record = {(uint)AT(labels, labels_in, own), rank_of(AT(values, values_in, own)),
                                   take(&table[claimed].count)};
            if (place < capacity) records_in(scratch)[place] = record;
        }
    }
}
