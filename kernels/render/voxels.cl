// The volume between its voxels, for a packet. With SKIPS_MISSING a voxel that is not finite gives way to its
// neighbour, and otherwise it counts as `missing`.
//
// With PAINTED a voxel is a word from paint.cl, and `byte` picks a part of it.
#pragma once
#include <render/rays.cl>

INLINE Floats known(Floats value, float missing) {
    return !INPUT_FLOAT ? value : magnitude(value) <= FLT_MAX ? value : (Floats)missing;
}

INLINE Floats between(Floats low, Floats high, Floats share) {
#if INPUT_FLOAT && defined(SKIPS_MISSING)
    low = low == low ? low : high;
    high = high == high ? high : low;
#endif
    return times_plus(share, high - low, low);
}

#if defined(TEXTURE) && TEXEL_FILTERS

INLINE Floats value_at(INPUT_MEMORY input, const Brick* brick, const Scene* scene, const Triples* at, int byte) {
    const float3 index = (float3)(at->x, at->y, at->z);
    return known(sample_input(input, brick, scene->nearest ? floor(index + 0.5f) : index), scene->missing);
}

#else

// Two voxels that are neighbours along x.
typedef struct {
    Floats low, high;
} Pairs;

INLINE float number_of(Input voxel, int byte) {
#ifdef PAINTED
    return (float)(voxel >> 8 * byte & 255);
#else
    return (float)voxel;
#endif
}

// Those of the four rows around the cells, with y running fastest.
OUT_OF_LINE void read_rows(INPUT_MEMORY input, const Brick* brick, const Ints* x, const Ints* y, const Ints* z, int byte,
                           Pairs* rows) {
    PLAIN_LOOP for (int row = 0; row < 4; ++row) {
        FOR_EACH_LANE {
            const int i = lane_of(const int, *x, lane);
            const int j = lane_of(const int, *y, lane) + (brick->extent[1] > 1 ? row % 2 : 0);
            const int k = lane_of(const int, *z, lane) + (brick->extent[2] > 1 ? row / 2 : 0);
            lane_of(float, rows[row].low, lane) = number_of(read_input(input, brick, i, j, k), byte);
            lane_of(float, rows[row].high, lane) =
                number_of(read_input(input, brick, i + (brick->extent[0] > 1), j, k), byte);
        }
    }
}

#ifdef GATHER

INLINE bool can_gather(const Brick* brick) {
    return brick->extent[0] > 1 && brick->extent[1] > 1 && brick->extent[2] > 1 &&
           brick->slice_pitch * brick->extent[2] <= INT_MAX;
}

INLINE Floats part_of(Ints words, int first_bit, int bits, bool is_signed) {
    return floats_of(is_signed ? words << (32 - bits - first_bit) >> (32 - bits) : words >> first_bit & ((1 << bits) - 1));
}

INLINE Floats numbers_of(Ints words, int byte) {
#ifdef PAINTED
    return part_of(words, 8 * byte, 8, false);
#else
    if (INPUT_FLOAT) return as_floats(words);
    return INPUT_SIGNED ? floats_of(words) : times_plus(part_of(words, 16, 16, false), 65536.0f, floats_of(words & 65535));
#endif
}

// One gather fetches both, if they fit a word. A word of bytes holds two more, which must lie within the brick: those
// after them or, in the upper slice, those before.
INLINE Pairs pairs_at(global const Input* row, Ints offset, bool is_upper, int byte) {
#if INPUT_BITS == 32
    return (Pairs){numbers_of(GATHER(row, offset, 4), byte), numbers_of(GATHER(row + 1, offset, 4), byte)};
#else
    const int before = INPUT_BITS == 8 && is_upper ? 2 : 0;
    const Ints words = GATHER(row - before, offset, INPUT_BITS / 8);
    return (Pairs){part_of(words, 8 * before, INPUT_BITS, INPUT_SIGNED),
                   part_of(words, 8 * before + INPUT_BITS, INPUT_BITS, INPUT_SIGNED)};
#endif
}

#endif

INLINE Floats blend(Pairs a, Pairs b, Pairs c, Pairs d, const Triples* share, float missing) {
#define ALONG_X(row) between(known(row.low, missing), known(row.high, missing), share->x)
    return between(between(ALONG_X(a), ALONG_X(b), share->y), between(ALONG_X(c), ALONG_X(d), share->y), share->z);
#undef ALONG_X
}

INLINE Floats value_at(INPUT_MEMORY input, const Brick* brick, const Scene* scene, const Triples* at, int byte) {
    const Triples index = {index_along(brick, 0, at->x), index_along(brick, 1, at->y), index_along(brick, 2, at->z)};
    const Ints x = cell_along(brick, 0, index.x), y = cell_along(brick, 1, index.y), z = cell_along(brick, 2, index.z);
    Triples share = {index.x - floats_of(x), index.y - floats_of(y), index.z - floats_of(z)};
    if (scene->nearest) share = (Triples){whole(share.x + 0.5f), whole(share.y + 0.5f), whole(share.z + 0.5f)};
#ifdef GATHER
    if (can_gather(brick)) {
        const Ints offset = x + y * (int)brick->row_pitch + z * (int)brick->slice_pitch;
        global const Input* const upper = input + brick->slice_pitch;
        return blend(pairs_at(input, offset, false, byte), pairs_at(input + brick->row_pitch, offset, false, byte),
                     pairs_at(upper, offset, true, byte), pairs_at(upper + brick->row_pitch, offset, true, byte), &share,
                     scene->missing);
    }
#endif
    const Ints cells[3] = {x, y, z};
    Pairs rows[4];
    read_rows(input, brick, cells, cells + 1, cells + 2, byte, rows);
    return blend(rows[0], rows[1], rows[2], rows[3], &share, scene->missing);
}

#endif
