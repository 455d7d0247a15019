// The value of a given rank in a window of any size and shape, found bit by bit.
//
// The answer is the window's least value plus an offset. Each bit of the offset, from the highest that the
// window's range needs, stays set if at most `rank` values lie below the result.
#include <skeletons/window_types.cl>

#define ROWS ROW_MULTIPLE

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

INLINE void filter_column(Window window, int rows, Column column, global const Run* runs, int run_count, uint rank) {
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
            if (first + y < rows) write_keys(column, first + y, AS_KEYS(AS_UNSIGNEDS(least[y]) + offset[y]));
        }
    }
}

#include <skeletons/window.cl>
