// <frameworks/separable.cl> at any radius. The table has x's sets, then y's, then z's, of 2 * radius + 1 taps each.
//
// A worker marches through a tile along z. It filters each slice along x and y into a ring that stays in the
// cache, and filters the ring along z.
#include <frameworks/staging.cl>

// Along x, so many vectors keep two fma units busy. Across rows and slices, each load serves RUN outputs.
#ifdef CPU_SCHEDULE
#define ALONG (SETS == 1 ? 8 : 4)
#else
#define ALONG 2
#endif
#if defined(CPU_SCHEDULE) && LANES == 16 && TERMS <= 3
#define WIDE 4  // such a processor has 32 registers
#else
#define WIDE 2
#endif
#define RUN 4

// Matches separable_stage.cpp, which makes room for it. Pitches and offsets count floats.
typedef struct {
    int width, height, depth;
    int lines;  // rows that are staged at once
    int line_pitch, row_pitch;
    long slice_pitch, set_pitch, term_pitch;
    long rows_offset, ring_offset, worker_pitch;
} Tile;

INLINE void weigh_along(global const float* line, global const float* restrict taps, int count, global float* to,
                        long set_pitch) {
    Floats sums[SETS][ALONG];
#pragma unroll
    for (int i = 0; i < SETS * ALONG; ++i) sums[i / ALONG][i % ALONG] = 0.0f;
    PLAIN_LOOP for (int tap = 0; tap < count; ++tap) {
#pragma unroll
        for (int i = 0; i < ALONG; ++i) {
            const Floats values = load_Floats(line + tap + i * LANES);
#pragma unroll
            for (int set = 0; set < SETS; ++set) sums[set][i] = fma((Floats)taps[set * count + tap], values, sums[set][i]);
        }
    }
#pragma unroll
    for (int i = 0; i < SETS * ALONG; ++i) {
        store_Floats(sums[i / ALONG][i % ALONG], to + i / ALONG * set_pitch + i % ALONG * LANES);
    }
}

// Rows or slices that are `stride` apart, and go on at `begin` when they reach `end`.
typedef struct {
    global const float* at;
    long stride;
    global const float* begin;
    global const float* end;
} Cursor;

// Adds the cursor's row to the outputs `first` to `last`. Output o takes it with the tap at `tap - o`.
INLINE void take_row(Cursor* cursor, global const float* restrict tap, int first, int last, Floats sums[RUN * WIDE]) {
#pragma unroll
    for (int i = 0; i < WIDE; ++i) {
        const Floats values = load_Floats(cursor->at + i * LANES);
#pragma unroll
        for (int o = 0; o < RUN; ++o) {
            if (o >= first && o <= last) sums[o * WIDE + i] = fma((Floats)tap[-o], values, sums[o * WIDE + i]);
        }
    }
    cursor->at += cursor->stride;
    if (cursor->end != 0 && cursor->at == cursor->end) cursor->at = cursor->begin;
}

INLINE void weigh_across(Cursor cursor, global const float* restrict taps, int count, Floats sums[RUN * WIDE]) {
#pragma unroll
    for (int i = 0; i < RUN * WIDE; ++i) sums[i] = 0.0f;
    if (count == 1) {
#pragma unroll
        for (int o = 0; o < RUN; ++o) take_row(&cursor, taps + o, o, o, sums);
        return;
    }
#pragma unroll
    for (int step = 0; step < RUN - 1; ++step) take_row(&cursor, taps + step, 0, step, sums);
    // Counts are odd. Two steps at a time share most of their taps.
    PLAIN_LOOP for (int step = RUN - 1; step < count; step += 2) {
        take_row(&cursor, taps + step, 0, RUN - 1, sums);
        take_row(&cursor, taps + step + 1, 0, RUN - 1, sums);
    }
#pragma unroll
    for (int past = 0; past < RUN - 1; ++past) take_row(&cursor, taps + count + past, past + 1, RUN - 1, sums);
}

// Filters the rows of one slice along y, into that slice of each term's ring.
INLINE void weigh_rows(const Tile* tile, int3 size, global const float* rows, global const float* restrict taps, int count,
                       global float* slice) {
    for (int term = 0; term < TERMS; ++term) {
        for (int y = own_row() * RUN; y < size.y; y += WORKER_ROWS * RUN) {
            global const float* from = rows + sets_of[term][0] * tile->set_pitch + (long)y * tile->row_pitch;
            global float* to = slice + term * tile->term_pitch + y * tile->row_pitch;
            for (int x = 0; x < size.x; x += WIDE * LANES) {
                const Cursor cursor = {from + x, tile->row_pitch, 0, 0};
                Floats sums[RUN * WIDE];
                weigh_across(cursor, taps + sets_of[term][1] * count, count, sums);
#pragma unroll
                for (int i = 0; i < RUN * WIDE; ++i) store_Floats(sums[i], to + i / WIDE * tile->row_pitch + x + i % WIDE * LANES);
            }
        }
    }
}

// Vector `i` of a block, of which `count` voxels lie within the row.
INLINE void write_vector(Floats values, int i, int count, OUTPUT_MEMORY output, OutputSpot block, const Brick* out,
                         Ints* written) {
    const OutputSpot to = spot_after(block, out, i % WIDE * LANES, 0, i / WIDE);
#ifdef OR_FLOATS
    if (holds_other_type(out)) return write_as_floats(values, count, (global float*)to);
#endif
    write_floats(values, count, output, to, written);
}

INLINE Floats combined(Floats sums[TERMS][RUN * WIDE], int i, float8 parameters) {
    Floats terms[TERMS];
#pragma unroll
    for (int term = 0; term < TERMS; ++term) terms[term] = sums[term][i];
    return combine(terms, parameters);
}

// Writes `depth` slices of a block, from a row that has `width` voxels left. Only whole blocks are worth unrolling.
INLINE void write_block(Floats sums[TERMS][RUN * WIDE], int width, int depth, float8 parameters, OUTPUT_MEMORY output,
                        OutputSpot to, const Brick* out, Ints* written) {
#if TERMS <= 3
    Floats results[RUN * WIDE];
#pragma unroll
    for (int i = 0; i < RUN * WIDE; ++i) results[i] = combined(sums, i, parameters);
    if (depth == RUN && width >= WIDE * LANES && !holds_other_type(out)) {
#pragma unroll
        for (int i = 0; i < RUN * WIDE; ++i) write_vector(results[i], i, LANES, output, to, out, written);
        return;
    }
    // Only this copy is indexed at run time, so the results may stay in registers.
    Floats kept[RUN * WIDE];
#pragma unroll
    for (int i = 0; i < RUN * WIDE; ++i) kept[i] = results[i];
    PLAIN_LOOP for (int i = 0; i < depth * WIDE; ++i) write_vector(kept[i], i, width - i % WIDE * LANES, output, to, out, written);
#else
    PLAIN_LOOP for (int i = 0; i < depth * WIDE; ++i)
        write_vector(combined(sums, i, parameters), i, width - i % WIDE * LANES, output, to, out, written);
#endif
}

// Filters the rings along z, from their slice `oldest`, and writes `size.z` slices of the output.
INLINE void weigh_rings(const Tile* tile, int3 size, global const float* rings, int oldest, global const float* restrict taps,
                        int count, float8 parameters, OUTPUT_MEMORY output, OutputSpot to, const Brick* out, Ints* written) {
    for (int y = own_row(); y < size.y; y += WORKER_ROWS) {
        for (int x = 0; x < size.x; x += WIDE * LANES) {
            Floats sums[TERMS][RUN * WIDE];
            for (int term = 0; term < TERMS; ++term) {
                global const float* ring = rings + term * tile->term_pitch + y * tile->row_pitch + x;
                const Cursor cursor = {ring + oldest * tile->slice_pitch, tile->slice_pitch, ring, ring + tile->term_pitch};
                weigh_across(cursor, taps + sets_of[term][2] * count, count, sums[term]);
            }
            write_block(sums, size.x - x, size.z, parameters, output, spot_after(to, out, x, y, 0), out, written);
        }
    }
}

// The outputs from `first` on. `lines` is the start of the worker's scratch.
OUT_OF_LINE void filter_tile(INPUT_MEMORY input, Brick in, OUTPUT_MEMORY output, Brick out, int3 first, int3 size,
                             global const float* restrict taps, int3 radius, int border, float fill, global float* lines,
                             Tile tile, float8 parameters, Ints* restrict written) {
    global float* rows = lines + tile.rows_offset;
    global float* rings = lines + tile.ring_offset;
    const int3 count = 2 * radius + 1;
    const int ring_size = 2 * radius.z + RUN;
    const int3 staged = size + 2 * radius;

    for (int z = 0; z < staged.z; ++z) {
        for (int top = 0; top < staged.y; top += tile.lines) {
            const int bottom = lesser(top + tile.lines, staged.y);
            for (int y = top + own_row(); y < bottom; y += WORKER_ROWS) {
                stage_row(input, &in, first.x - radius.x, staged.x, first.y - radius.y + y, first.z - radius.z + z, border,
                          fill, lines + (long)(y - top) * tile.line_pitch);
            }
            sync_worker();
            // POCL 3.1 miscompiles a barrier between two loops that the same work-items skip.
            for (int round = top; round < bottom; round += WORKER_ROWS) {
                const int y = round + own_row();
                for (int x = 0; x < size.x && y < bottom; x += ALONG * LANES) {
                    weigh_along(lines + (long)(y - top) * tile.line_pitch + x, taps, count.x,
                                rows + (long)y * tile.row_pitch + x, tile.set_pitch);
                }
            }
            sync_worker();
        }
        weigh_rows(&tile, size, rows, taps + SETS * count.x, count.y, rings + z % ring_size * tile.slice_pitch);
        sync_worker();

        const int ready = z - 2 * radius.z;  // the last output slice that the rings hold all of
        if (ready >= 0 && (ready % RUN == RUN - 1 || ready == size.z - 1)) {
            const int done = ready - ready % RUN;
            weigh_rings(&tile, (int3)(size.xy, ready - done + 1), rings, done % ring_size, taps + SETS * (count.x + count.y),
                        count.z, parameters, output, spot_at(output, &out, first + (int3)(0, 0, done)), &out, written);
        }
    }
}

WORKER_KERNEL void separable(INPUT_MEMORY input, Brick in, OUTPUT_MEMORY output, Brick out, int3 start,
                             int3 extent, global const float* restrict taps, int3 radius, int border, float fill,
                             global uint* flags, global float* scratch, Tile tile, float8 parameters) {
    global float* lines = scratch + get_group_id(0) * tile.worker_pitch;
    const int3 whole = (int3)(tile.width, tile.height, tile.depth);
    const int tiles = ceil_div(extent.x, whole.x) * ceil_div(extent.y, whole.y) * ceil_div(extent.z, whole.z);

#ifdef CPU_SCHEDULE
    // Vectors run past the end of a line. What they find there must not be a denormal, which is slow.
    ROLLED_LOOP for (long i = 0; i < tile.rows_offset; ++i) lines[i] = 0.0f;
#endif
    Ints written = 0;
    for (int number = get_group_id(0); number < tiles; number += get_num_groups(0)) {
        const int3 skip = offset_of_tile(number, whole, extent);
        const int3 size = clipped(whole, extent - skip);
        filter_tile(input, in, output, out, start + skip, size, taps, radius, border, fill, lines, tile, parameters, &written);
    }
    raise_flags_for(written, flags);
}
