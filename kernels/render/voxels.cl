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

INLINE Floats value_at(INPUT_MEMORY input, const Cells* cells, const Triples* at, int byte) {
    const float rounder = cells->is_nearest ? ROUNDER : 0.0f;
    return known(sample_input(input, cells->brick, (float3)(at->x, at->y, at->z) + rounder - rounder), cells->missing);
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
OUT_OF_LINE void read_rows(INPUT_MEMORY input, const Brick* brick, const Ints* x, const Ints* y, const Ints* z,
                           int byte, Pairs* rows) {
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

#ifdef LOADS_BY_LANE

// Two voxels as one number, so that one load fetches both.
#if INPUT_BITS == 8
#define TWO ushort
#elif INPUT_BITS == 16
#define TWO uint
#else
#define TWO ulong
#endif
typedef TWO UnalignedTwo __attribute__((aligned(1), may_alias));
DEFINE_VECTOR(Twos, TWO, LANES)

INLINE Floats bits_of(Ints words, int first, int count, bool is_signed) {
    return floats_of(is_signed ? words << (32 - count - first) >> (32 - count) : words >> first & ((1 << count) - 1));
}

INLINE Floats numbers_of(Ints words, int byte) {
#ifdef PAINTED
    return bits_of(words, 8 * byte, 8, false);
#else
    if (INPUT_FLOAT) return as_floats(words);
    return INPUT_SIGNED ? floats_of(words) : times_plus(bits_of(words, 16, 16, false), 65536.0f,
                                                        floats_of(words & 65535));
#endif
}

INLINE Pairs parted(Twos twos, int byte) {
    const Ints words = truncated(twos);
#if INPUT_BITS == 32
    return (Pairs){numbers_of(words, byte), numbers_of(truncated(twos >> 32), byte)};
#else
    return (Pairs){bits_of(words, 0, INPUT_BITS, INPUT_SIGNED), bits_of(words, INPUT_BITS, INPUT_BITS, INPUT_SIGNED)};
#endif
}

#endif

INLINE Floats blend(Pairs a, Pairs b, Pairs c, Pairs d, const Triples* share, float missing) {
#define ALONG_X(row) between(known(row.low, missing), known(row.high, missing), share->x)
    return between(between(ALONG_X(a), ALONG_X(b), share->y), between(ALONG_X(c), ALONG_X(d), share->y), share->z);
#undef ALONG_X
}

INLINE Floats value_at(INPUT_MEMORY input, const Cells* cells, const Triples* at, int byte) {
    const Ints x = cell_along(cells, 0, at->x), y = cell_along(cells, 1, at->y), z = cell_along(cells, 2, at->z);
    Triples share = {index_along(cells, 0, at->x) - floats_of(x), index_along(cells, 1, at->y) - floats_of(y),
                     index_along(cells, 2, at->z) - floats_of(z)};
    if (cells->is_nearest) share = (Triples){whole(share.x + 0.5f), whole(share.y + 0.5f), whole(share.z + 0.5f)};
#ifdef LOADS_BY_LANE
    if (cells->has_pairs) {
        volatile const Ints offsets = x + y * (int)cells->row_pitch + z * (int)cells->slice_pitch;
        Twos rows[4];
#pragma unroll
        for (int lane = 0; lane < LANES; ++lane) {
            const size_t offset = index_at(offsets, lane);
#pragma unroll
            for (int row = 0; row < 4; ++row) {
                global const Input* const first = input + (row % 2 * cells->row_pitch + row / 2 * cells->slice_pitch);
                rows[row][lane] = *(global volatile const UnalignedTwo*)(first + offset);
            }
        }
        return blend(parted(rows[0], byte), parted(rows[1], byte), parted(rows[2], byte), parted(rows[3], byte), &share,
                     cells->missing);
    }
#endif
    const Ints corner[3] = {x, y, z};
    Pairs rows[4];
    read_rows(input, cells->brick, corner, corner + 1, corner + 2, byte, rows);
    return blend(rows[0], rows[1], rows[2], rows[3], &share, cells->missing);
}

#endif
