// How the values of a volume lie along x. Voxels come as unsigned integers of their size. See look.cpp.
#include <frameworks/rows.cl>

typedef struct {
    uint pairs;      // of neighbours that are both not zero
    uint changes;    // those of them that differ
    uint singles;    // the voxels of those, if they differ from their other neighbour too
    uint ones;       // the bits that are set in some voxel
    uint zeros;      // those that are clear in some voxel that is not zero
    uint fractions;  // whether a voxel is no whole number
} Seen;

#ifdef ARE_FLOATS
#define PLAIN(voxel) ((voxel) == 0x80000000U ? 0 : (voxel))

// From 2^23 on, all floats are whole.
INLINE bool is_fraction(uint voxel) {
    const float size = as_float(voxel & 0x7fffffff);
    return !(size >= 0x1p23f || size + 0x1p23f - 0x1p23f == size);
}
#else
#define PLAIN(voxel) (voxel)
#define is_fraction(voxel) false
#endif

INLINE void see(Input before, Input own, Input after, Seen* seen) {
    const uint is_set = own != 0;
    const uint is_single = is_set & (own != before) & (own != after);
    seen->pairs += is_set & (after != 0);
    seen->changes += is_set & (after != 0) & (own != after);
    seen->singles += (is_single & (before != 0)) + (is_single & (after != 0));
    seen->fractions |= is_fraction(own);
}

// Most rows of a mask or of labels have no two values that touch, and need only this.
INLINE bool has_changes(global const Input* voxels, int begin, int end, Seen* seen) {
    Input ones = 0, zeros = 0, changes = 0;
    uint pairs = 0, fractions = 0;
    for (int x = begin + FIRST_IN_ROW; x < end; x += GROUP_WIDTH) {
        const Input before = PLAIN(voxels[x - 1]), own = PLAIN(voxels[x]), after = PLAIN(voxels[x + 1]);
        ones |= own;
        zeros |= own != 0 ? (Input)~own : (Input)0;
        changes |= (Input)((own != 0) & (((before != 0) & (before != own)) | ((after != 0) & (after != own))));
        pairs += (own != 0) & (after != 0);
        fractions |= is_fraction(own);
    }
    seen->ones |= ones;
    seen->zeros |= zeros;
    seen->fractions |= fractions;
    seen->pairs += changes == 0 ? pairs : 0;
    return changes != 0;
}

ROW_KERNEL void look(global const INPUT* restrict input, Brick in, int3 start, int3 extent, global uint* result) {
    Seen seen = {0};
    const int last = in.volume_extent[0] - 1 - start.x;
    // These have both their neighbours.
    const int begin = start.x == 0 ? 1 : 0;
    const int end = lesser(extent.x, last);
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        global const Input* voxels = input + offset_of(&in, start.x, start.y + row % extent.y, start.z + row / extent.y);
        if (has_changes(voxels, begin, end, &seen)) {
            for (int x = begin + FIRST_IN_ROW; x < end; x += GROUP_WIDTH)
                see(PLAIN(voxels[x - 1]), PLAIN(voxels[x]), PLAIN(voxels[x + 1]), &seen);
        }
        for (int x = 0; FIRST_IN_ROW == 0 && x < extent.x; x = greater(x + 1, end)) {
            if (x >= begin && x < end) continue;
            const Input own = PLAIN(voxels[x]);
            see(x + start.x > 0 ? PLAIN(voxels[x - 1]) : 0, own, x < last ? PLAIN(voxels[x + 1]) : 0, &seen);
            seen.ones |= own;
            seen.zeros |= own != 0 ? (Input)~own : 0;
        }
    }
    if (seen.pairs != 0) atomic_add(result, seen.pairs);
    if (seen.changes != 0) atomic_add(result + 1, seen.changes);
    if (seen.singles != 0) atomic_add(result + 2, seen.singles);
    raise_flags(result + 3, seen.ones);
    raise_flags(result + 4, seen.zeros);
    raise_flags(result + 5, seen.fractions);
}
