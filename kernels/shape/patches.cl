// Finds the *patches* of a volume of labels: one for each label in each tile that its surface passes through. Beyond
// the border lies 0. A kernel defines `Record`, which begins with `owner` and `place`, and
//
//     void describe(global Record*, const ulong* voxels, int3 flat, global const ulong* table)
//
// and then includes this. `voxels` has an empty slice before its eight, and one after them.
#include <shape/records.cl>
#include <vectors.cl>

#ifdef CPU_SCHEDULE
#define GROUP_WIDTH 1
#else
#define GROUP_WIDTH 32
#endif

#define BITS TYPE(INPUT_BITS, 0, 0)
typedef BITS Bits;
DEFINE_VECTOR(Row, BITS, 8)

typedef union {
    Row rows[64];
    Bits voxels[512];
} Staged;

// With two zeros after each of 21 bits.
INLINE ulong spread(ulong bits) {
    bits = (bits | bits << 32) & 0x1f00000000ffffUL;
    bits = (bits | bits << 16) & 0x1f0000ff0000ffUL;
    bits = (bits | bits << 8) & 0x100f00f00f00f00fUL;
    bits = (bits | bits << 4) & 0x10c30c30c30c30c3UL;
    return (bits | bits << 2) & 0x1249249249249249UL;
}

INLINE bool is_within(const Brick* in, int axis, int position, int count) {
    return position >= 0 && position + count <= in->volume_extent[axis];
}

INLINE int end_within(const Brick* in, int axis, int position, int is_flat) {
    return is_flat ? 8 : lesser(in->volume_extent[axis] - position, 8);
}

OUT_OF_LINE void stage_at_border(Staged* tile, global const Bits* input, const Brick* in, int3 from, int3 flat) {
    // The part of the tile that lies within the volume. Along a flat axis that is all, with no step.
    const int3 step = 1 - flat;
    const int3 begin = (int3)(greater(-from.x, 0), greater(-from.y, 0), greater(-from.z, 0)) * step;
    const int3 end = (int3)(end_within(in, 0, from.x, flat.x), end_within(in, 1, from.y, flat.y),
                            end_within(in, 2, from.z, flat.z));
    const int3 first = (from + begin) * step;
    input += offset_of(in, first.x, first.y, first.z);
    const long pitch = in->row_pitch * step.y;
    ROLLED_LOOP for (int i = 0; i < 512; ++i) tile->voxels[i] = 0;
    PLAIN_LOOP for (int z = begin.z; z < end.z; ++z, input += in->slice_pitch * step.z) {
        if (is_within(in, 0, from.x, 8)) {
            PLAIN_LOOP for (int y = begin.y; y < end.y; ++y) tile->rows[8 * z + y] = load_Row(input + (y - begin.y) * pitch);
            continue;
        }
        PLAIN_LOOP for (int x = begin.x; x < end.x; ++x) {
            global const Bits* column = input + (x - begin.x) * step.x;
#pragma unroll
            for (int y = 0; y < 8; ++y) {
                if (y >= begin.y && y < end.y) tile->voxels[64 * z + 8 * y + x] = column[(y - begin.y) * pitch];
            }
        }
    }
}

INLINE void stage(Staged* tile, global const Bits* input, const Brick* in, int3 from, int3 flat) {
    if (!is_within(in, 0, from.x, 8) || !is_within(in, 1, from.y, 8) || !is_within(in, 2, from.z, 8)) {
        stage_at_border(tile, input, in, from, flat);
        return;
    }
    const long pitch = in->row_pitch;
    input += offset_of(in, from.x, from.y, from.z);
    PLAIN_LOOP for (int z = 0; z < 8; ++z, input += in->slice_pitch) {
        // Eight tiles in turn ask for the rows of those that follow along y.
        fetch_ahead(input + (8 + (from.x & 7)) * pitch, 64 * (sizeof(Bits) - 1) + 1);
#pragma unroll
        for (int y = 0; y < 8; ++y) tile->rows[8 * z + y] = load_Row(input + y * pitch);
    }
}

// The least value above `value`; or, if there is none, one that is not above it.
INLINE Bits next_value(const Staged* tile, Bits value) {
    const Bits first = value + 1;
    Bits least = ~(Bits)0;
    ROLLED_LOOP for (int i = 0; i < 512; ++i) {
        const Bits step = tile->voxels[i] - first;
        least = step < least ? step : least;
    }
    return first + least;
}

INLINE bool is_uniform(const Staged* tile) {
    Bits differing = 0;
    ROLLED_LOOP for (int i = 0; i < 512; ++i) differing |= tile->voxels[i] ^ tile->voxels[0];
    return differing == 0;
}

INLINE ulong slice_of(const Staged* tile, int z, Bits value) {
    ulong bits = 0;
#pragma unroll
    for (int y = 0; y < 8; ++y) {
        // The product gathers a bit of each byte in the top one.
        const ulong equal = as_ulong(CONVERT(tile->rows[8 * z + y] == (Row)value, char8, char, 8));
        bits |= (equal & 0x8040201008040201UL) * 0x0101010101010101UL >> 56 << 8 * y;
    }
    return bits;
}

OUT_OF_LINE void find_in_tile(global const Bits* input, const Brick* in, int3 at, int3 flat, int side, uint capacity,
                              global const ulong* table, global uchar* scratch) {
    Staged tile;
    stage(&tile, input, in, TILE * at - 1, flat);
    if (is_uniform(&tile)) return;
    const ulong place = (ulong)side << 63 | spread(at.x) | spread(at.y) << 1 | spread(at.z) << 2;
    for (Bits before = 0, value; (value = next_value(&tile, before)) > before; before = value) {
        // This skips -0. The pass that counts the voxels refuses whatever else is no label.
        const Input label = JOIN(as_, INPUT)(value);
        if (!(label > 0) || (Input)(uint)label != label) continue;
        const uint slot = reserve(scratch, 1);
        if (slot >= capacity) continue;
        ulong voxels[10];
        voxels[0] = voxels[9] = 0;
        PLAIN_LOOP for (int z = 0; z < 8; ++z) voxels[1 + z] = slice_of(&tile, z, value);
        global Record* record = records_in(scratch) + slot;
        record->owner = (uint)label;
        record->place = place;
        describe(record, voxels + 1, flat, table);
    }
}

// Of the box of `tiles` that begins at `start`, it takes `count` from the number `first`, and each work-item `each`.
KERNEL(GROUP_WIDTH, 1, 1) void find_patches(global const INPUT* restrict input, Brick in, int3 start, int3 tiles,
                                            int3 flat, int side, int first, int count, int each, uint capacity,
                                            global const ulong* restrict table, global uchar* scratch) {
    const int own = get_global_id(0) * each;
    const int number = first + own;
    int3 at = (int3)(number % tiles.x, number / tiles.x % tiles.y, number / tiles.x / tiles.y);
    for (int left = lesser(each, count - own); left > 0; --left) {
        find_in_tile((global const Bits*)input, &in, start + at, flat, side, capacity, table, scratch);
        if (++at.x < tiles.x) continue;
        at = at.y + 1 < tiles.y ? (int3)(0, at.y + 1, at.z) : (int3)(0, 0, at.z + 1);
    }
}
