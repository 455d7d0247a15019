// A separable filter on a CPU, at any radius. Each work-item takes tiles in turn. It marches through a tile
// along z, filters each slice along x and y into a ring that stays in its cache, and filters the ring along z.
#include <skeletons/separable.cl>
#include <vectors.cl>

#define LANES LANES_OF_32_BITS
DEFINE_VECTOR(Floats, float, LANES)
DEFINE_VECTOR(Ints, int, LANES)
DEFINE_VECTOR(Inputs, INPUT, LANES)
DEFINE_VECTOR(Outputs, OUTPUT, LANES)

typedef float Staged;

INLINE float stage_one(Input value) {
    return (float)value;
}

INLINE void stage_vector(global const Input* from, global float* to) {
    store_Floats(CONVERT(load_Inputs(from), Floats, float, LANES), to);
}

#include <skeletons/staging.cl>

// Enough independent sums to keep two fma units busy.
#define SUMS 8
#define BLOCK (SUMS * LANES)

// Matches separable.cpp, which makes room for it.
typedef struct {
    int width;   // a multiple of BLOCK is allocated
    int height;
    int depth;
    int batch;        // output slices computed together, while their inputs are in the first-level cache
    int row_pitch;    // floats, as are the rest
    int slice_pitch;
    long rows_offset;
    long ring_offset;
    long worker_pitch;
} Tile;

// BLOCK outputs. Taps are `stride` apart, and go on at `begin` when they reach `end`.
INLINE void weigh(global const float* at, long stride, global const float* begin, global const float* end,
                  global const float* restrict taps, int count, Floats sums[SUMS]) {
#pragma unroll
    for (int i = 0; i < SUMS; ++i) sums[i] = 0.0f;
    for (int tap = 0; tap < count; ++tap) {
        const Floats weight = taps[tap];
#pragma unroll
        for (int i = 0; i < SUMS; ++i) sums[i] = fma(weight, load_Floats(at + i * LANES), sums[i]);
        at += stride;
        if (end != 0 && at == end) at = begin;
    }
}

INLINE void weigh_into(global const float* at, long stride, global const float* restrict taps, int count,
                       global float* to) {
    Floats sums[SUMS];
    weigh(at, stride, 0, 0, taps, count, sums);
#pragma unroll
    for (int i = 0; i < SUMS; ++i) store_Floats(sums[i], to + i * LANES);
}

// Writes the first `count` of a block, and ORs them into `written`. `spill` has room for a block.
INLINE void write_block(const Floats sums[SUMS], int count, global float* spill, global Output* to, Ints* written) {
#if OUTPUT_FLOAT || OUTPUT_BITS < 32
    const int whole = lesser(count / LANES, SUMS);
#else
    const int whole = 0;
#endif
#pragma unroll
    for (int i = 0; i < SUMS; ++i) {
        if (i >= whole) {
            store_Floats(sums[i], spill + i * LANES);
            continue;
        }
#if OUTPUT_FLOAT
        store_Floats(sums[i], to + i * LANES);
#elif OUTPUT_BITS < 32
        Ints rounded = REINTERPRET(sums[i] + ROUNDER, Ints, int, LANES) - as_int(ROUNDER);
        rounded = VECTOR_MIN(VECTOR_MAX(rounded, (Ints)((int)OUTPUT_LOWEST)), (Ints)((int)OUTPUT_HIGHEST));
        *written |= rounded;
        store_Outputs(CONVERT(rounded, Outputs, OUTPUT, LANES), to + i * LANES);
#endif
    }
    for (int i = whole * LANES; i < lesser(count, BLOCK); ++i) {
        to[i] = to_output(spill[i]);
        *written |= (int)bits_of(to[i]);
    }
}

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void separable(
    INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 start, int3 extent,
    global const float* restrict taps, int3 radius, int border, float fill, global uint* flags,
    global float* restrict scratch, Tile tile) {
    global float* line = scratch + get_global_id(0) * tile.worker_pitch;
    global float* rows = line + tile.rows_offset;
    global float* ring = line + tile.ring_offset;
    const int3 tap_count = 2 * radius + 1;
    global const float* taps_y = taps + tap_count.x;
    global const float* taps_z = taps_y + tap_count.y;
    const int ring_size = 2 * radius.z + tile.batch;
    global const float* ring_end = ring + (long)ring_size * tile.slice_pitch;

    const int3 tiles = (int3)(ceil_div(extent.x, tile.width), ceil_div(extent.y, tile.height), ceil_div(extent.z, tile.depth));
    Ints written = 0;
    for (int number = get_global_id(0); number < tiles.x * tiles.y * tiles.z; number += get_global_size(0)) {
        const int3 skip = (int3)(number % tiles.x * tile.width, number / tiles.x % tiles.y * tile.height,
                                 number / (tiles.x * tiles.y) * tile.depth);
        const int3 first = start + skip;
        const int width = lesser(tile.width, extent.x - skip.x);
        const int height = lesser(tile.height, extent.y - skip.y);
        const int depth = lesser(tile.depth, extent.z - skip.z);
        // The last block runs past the row. What it finds there must not be a denormal, which is slow.
        for (int x = width + 2 * radius.x; x < ceil_div(width, BLOCK) * BLOCK + 2 * radius.x; ++x) line[x] = 0.0f;

        int filled = 0;  // slices in the ring so far; the first is at z = first.z - radius.z
        for (int done = 0; done < depth; done += tile.batch) {
            const int batch = lesser(tile.batch, depth - done);
            for (; filled < done + batch + 2 * radius.z; ++filled) {
                for (int y = 0; y < height + 2 * radius.y; ++y) {
                    stage_row(input, &in, first.x - radius.x, width + 2 * radius.x, first.y - radius.y + y,
                              first.z - radius.z + filled, border, fill, line);
                    for (int x = 0; x < width; x += BLOCK) {
                        weigh_into(line + x, 1, taps, tap_count.x, rows + (long)y * tile.row_pitch + x);
                    }
                }
                global float* slice = ring + (long)(filled % ring_size) * tile.slice_pitch;
                for (int x = 0; x < width; x += BLOCK) {
                    for (int y = 0; y < height; ++y) {
                        weigh_into(rows + y * tile.row_pitch + x, tile.row_pitch, taps_y, tap_count.y,
                                   slice + y * tile.row_pitch + x);
                    }
                }
            }

            global Output* to = output + offset_of(&out, first.x, first.y, first.z + done);
            const int oldest = done % ring_size;
            for (int y = 0; y < height; ++y) {
                for (int x = 0; x < width; x += BLOCK) {
                    const int within = y * tile.row_pitch + x;
                    for (int z = 0; z < batch; ++z) {
                        const int slot = oldest + z < ring_size ? oldest + z : oldest + z - ring_size;
                        Floats sums[SUMS];
                        weigh(ring + (long)slot * tile.slice_pitch + within, tile.slice_pitch, ring + within,
                              ring_end + within, taps_z, tap_count.z, sums);
                        write_block(sums, width - x, rows, to + z * out.slice_pitch + y * out.row_pitch + x, &written);
                    }
                }
            }
        }
    }

    global int* lanes = (global int*)rows;
    store_Ints(written, lanes);
    uint all_written = 0;
    for (int i = 0; i < LANES; ++i) all_written |= lanes[i];
    raise_flags(flags, flags_for(all_written));
}
