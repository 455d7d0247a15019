// The median of a 3x3x3 box on a GPU. A row of three is sorted once for three squares, and a square once for
// three outputs. Two squares are merged once for two outputs: with the square before them, and with the one after.
#include <frameworks/march_keys.cl>
// After the keys.
#include <rank/networks.cl>

typedef struct {
    int unused;
} Parameters;

typedef struct {
    bool has_merged;
    Keys single[PER_ITEM][9];
    Keys latest[PER_ITEM][10];  // the square after that one; or, if `has_merged`, that one and the one before
} State;

INLINE void begin(State* state) {
    state->has_merged = false;
    UNROLLED for (int o = 0; o < PER_ITEM; ++o) {
        UNROLLED for (int i = 0; i < 10; ++i) state->single[o][i % 9] = state->latest[o][i] = 0;
    }
}

INLINE Keys stage(const Input voxels[HALVES], const Parameters* parameters) {
    return keys_of(voxels);
}

INLINE void filter_run(const Keys run[RUN + 2], local Keys* planes, const Parameters* parameters) {
    UNROLLED for (int o = 0; o < RUN; ++o) {
        Keys row[3] = {run[o], run[o + 1], run[o + 2]};
        order_three(row, 0, 1, 2);
        UNROLLED for (int i = 0; i < 3; ++i) planes[i * PLANE_SIZE + o] = row[i];
    }
}

INLINE void sorted_square(local const Keys* planes, int y, Keys square[9]) {
    UNROLLED for (int i = 0; i < 9; ++i) square[i] = planes[i % 3 * PLANE_SIZE + (y + i / 3) * PLANE_PITCH];
    order_square(square);
}

INLINE void filter_rows(local const Keys* planes, State* state, bool wanted, Keys results[PER_ITEM],
                        const Parameters* parameters) {
    Keys square[9];
    if (state->has_merged) {
        UNROLLED for (int o = 0; o < PER_ITEM; ++o) {
            sorted_square(planes, o, square);
            results[o] = median_with(state->latest[o], square);
            UNROLLED for (int i = 0; i < 9; ++i) state->latest[o][i] = square[i];
        }
    } else {
        UNROLLED for (int o = 0; o < PER_ITEM; ++o) {
            sorted_square(planes, o, square);
            merge_middle(state->latest[o], square, state->latest[o]);
            results[o] = median_with(state->latest[o], state->single[o]);
            UNROLLED for (int i = 0; i < 9; ++i) state->single[o][i] = square[i];
        }
    }
    state->has_merged = !state->has_merged;
}

INLINE Output output_of(Keys result, int which_half, const Parameters* parameters) {
    return voxel_of(result, which_half);
}

#include <frameworks/march.cl>
