// The value of a given rank in a window of any size and shape, found bit by bit.
//
// The answer is the window's least value plus an offset. Each bit of the offset, from the highest that the
// window's range needs, stays set if at most `rank` values lie below the result.
#include <frameworks/window_types.cl>

#define ROWS ROW_MULTIPLE

// Not for a GPU's schedule, in which POCL 3.1 crashes on these loops.
#if defined(BOX) && defined(CPU_SCHEDULE)

// The outputs of a box share all but a few of their rows, so each load serves several. It is at least three rows high,
// and a slice of it has at most 255 voxels.
INLINE int3 sides_of(global const Run* runs) {
    return 1 - 2 * (int3)(runs->x, runs->y, runs->z);
}

// Of all the outputs' windows together.
INLINE void find_range(Window window, global const Run* runs, int run_count, Keys least[ROWS], Keys most[ROWS]) {
    const int3 sides = sides_of(runs);
    Keys low = keys_at(window.centre), high = low;
    for (int z = 0; z < sides.z; ++z) {
        for (int y = 0; y < sides.y + ROWS - 1; ++y) {
            TILE_SPACE const Key* at = address_in(window, runs->x, runs->y + y, runs->z + z);
            for (int x = 0; x < sides.x; ++x) low = LESSER(low, keys_at(at + x)), high = GREATER(high, keys_at(at + x));
        }
    }
#pragma unroll
    for (int y = 0; y < ROWS; ++y) least[y] = low, most[y] = high;
}

INLINE void count_for(int first, int last, Keys keys, const Keys limit[ROWS], Unsigneds batch[ROWS]) {
#pragma unroll
    for (int y = 0; y < ROWS; ++y) {
        if (y >= first && y <= last) batch[y] = COUNT_IF(batch[y], keys < limit[y]);
    }
}

INLINE void count_below(Window window, global const Run* runs, int run_count, const Keys limit[ROWS], Totals total[ROWS]) {
    const int3 sides = sides_of(runs);
    const int pitch = window.row_pitch;
#pragma unroll
    for (int y = 0; y < ROWS; ++y) total[y] = 0;
    for (int z = 0; z < sides.z;) {
        Unsigneds batch[ROWS];
#pragma unroll
        for (int y = 0; y < ROWS; ++y) batch[y] = 0;
        for (int room = 255; room >= sides.x * sides.y && z < sides.z; room -= sides.x * sides.y, ++z) {
            for (int x = 0; x < sides.x; ++x) {
                TILE_SPACE const Key* at = address_in(window, runs->x + x, runs->y, runs->z + z);
#pragma unroll
                for (int y = 0; y < ROWS - 1; ++y, at += pitch) count_for(0, y, keys_at(at), limit, batch);
#pragma nounroll
                for (int y = ROWS - 1; y < sides.y; y += 2, at += 2 * pitch) {
                    count_for(0, ROWS - 1, keys_at(at), limit, batch);
                    count_for(0, ROWS - 1, keys_at(at + pitch), limit, batch);
                }
#pragma unroll
                for (int y = 1; y < ROWS; ++y, at += pitch) count_for(y, ROWS - 1, keys_at(at), limit, batch);
            }
        }
#pragma unroll
        for (int y = 0; y < ROWS; ++y) total[y] += WIDEN(batch[y]);
    }
}

#else

INLINE void find_range(Window window, global const Run* runs, int run_count, Keys least[ROWS], Keys most[ROWS]) {
#pragma unroll
    for (int y = 0; y < ROWS; ++y) least[y] = most[y] = keys_at(address_in(window, 0, y, 0));
    for (int r = 0; r < run_count; ++r) {
        TILE_SPACE const Key* at = address_in(window, runs[r].x, runs[r].y, runs[r].z);
        for (int i = 0; i < runs[r].length; ++i) {
#pragma unroll
            for (int y = 0; y < ROWS; ++y) {
                const Keys keys = keys_at(at + i + y * window.row_pitch);
                least[y] = LESSER(least[y], keys);
                most[y] = GREATER(most[y], keys);
            }
        }
    }
}

INLINE void count_below(Window window, global const Run* runs, int run_count, const Keys limit[ROWS], Totals total[ROWS]) {
    Unsigneds batch[ROWS];
#pragma unroll
    for (int y = 0; y < ROWS; ++y) total[y] = 0, batch[y] = 0;
    for (int r = 0; r < run_count; ++r) {
        TILE_SPACE const Key* at = address_in(window, runs[r].x, runs[r].y, runs[r].z);
        for (int i = 0; i < runs[r].length; ++i) {
#pragma unroll
            for (int y = 0; y < ROWS; ++y) batch[y] = COUNT_IF(batch[y], keys_at(at + i + y * window.row_pitch) < limit[y]);
        }
        if (runs[r].batch_weight == 0) continue;
#pragma unroll
        for (int y = 0; y < ROWS; ++y) total[y] += WIDEN(batch[y]) * runs[r].batch_weight, batch[y] = 0;
    }
}

#endif

INLINE void filter_column(Window window, int rows, OUTPUT_MEMORY output, Column column, global const Run* runs,
                          int run_count, uint rank) {
    for (int first = 0; first < rows; first += ROWS, window.centre += ROWS * window.row_pitch) {
        Keys least[ROWS], most[ROWS];
        find_range(window, runs, run_count, least, most);
        Unsigneds range[ROWS], offset[ROWS], any_range = 0;
#pragma unroll
        for (int y = 0; y < ROWS; ++y) {
            range[y] = AS_UNSIGNEDS(most[y]) - AS_UNSIGNEDS(least[y]);
            offset[y] = 0;
            if (first + y < rows) any_range |= range[y];
        }

        for (int bit = 31 - (int)clz(or_of_lanes(any_range)); bit >= 0; --bit) {
            Unsigneds trial[ROWS];
            Keys limit[ROWS];
            Totals below[ROWS];
#pragma unroll
            for (int y = 0; y < ROWS; ++y) {
                trial[y] = offset[y] | (UNSIGNED_KEY)(1U << bit);
                limit[y] = AS_KEYS(AS_UNSIGNEDS(least[y]) + trial[y]);
            }
            count_below(window, runs, run_count, limit, below);
#pragma unroll
            for (int y = 0; y < ROWS; ++y) {
                offset[y] = NARROW_CONDITION(below[y] <= rank) & (trial[y] <= range[y]) ? trial[y] : offset[y];
            }
        }

#pragma unroll
        for (int y = 0; y < ROWS; ++y) {
            if (first + y < rows) write_keys(output, column, first + y, AS_KEYS(AS_UNSIGNEDS(least[y]) + offset[y]));
        }
    }
}

#include <frameworks/window.cl>
