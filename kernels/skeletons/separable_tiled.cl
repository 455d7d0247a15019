// A separable filter on a GPU, for radii up to RADIUS_X, RADIUS_Y and RADIUS_Z, in one launch.
//
// A work-group owns a tile and marches along z. Each slice goes through local memory for x and y. For z, a
// work-item keeps the unfinished sums of its outputs in registers, and each new value moves them up by one.
// The taps, and the order of the sums, are those of <skeletons/separable.cl>.
#include <skeletons/mask_flags.cl>

#define WIDTH 32
#define PER_ITEM 4  // rows of output for each work-item
#define HEIGHT (GROUP_ROWS * PER_ITEM)
#define RUN 8       // neighbours along x that one work-item filters

#define STAGED_WIDTH (WIDTH + 2 * RADIUS_X)
#define STAGED_HEIGHT (HEIGHT + 2 * RADIUS_Y)
#define COLUMNS_EACH ((STAGED_WIDTH + WIDTH - 1) / WIDTH)
#define ROWS_EACH ((STAGED_HEIGHT + GROUP_ROWS - 1) / GROUP_ROWS)

// Centred, and padded with zeros. As an argument, a weight costs no register and no load.
typedef struct {
    float x[33];
    float y[33];
    float z[33];
} Taps;

// A weight of zero would still spread a NaN, so padding is skipped. The radius is at most 3 below `most`.
INLINE float add_tap(float sum, float weight, float value, int tap, int radius, int most) {
#if INPUT_FLOAT
    const int distance = tap < most ? most - tap : tap - most;
    if (distance > most - 3 && distance > radius) return sum;
#endif
    return fma(weight, value, sum);
}

INLINE void fetch(INPUT_MEMORY input, const Brick* in, const int xs[COLUMNS_EACH], const int ys[ROWS_EACH], int z,
                  int border, float fill, float values[ROWS_EACH][COLUMNS_EACH]) {
    const int slice = index_of(in, 2, z, border);
#pragma unroll
    for (int j = 0; j < ROWS_EACH; ++j) {
#pragma unroll
        for (int i = 0; i < COLUMNS_EACH; ++i) {
            values[j][i] = (xs[i] | ys[j] | slice) < 0 ? fill : (float)read_input(input, in, xs[i], ys[j], slice);
        }
    }
}

kernel __attribute__((reqd_work_group_size(WIDTH, GROUP_ROWS, 1))) void separable(
    INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 start, int3 extent, Taps taps,
    int3 radius, int border, float fill, global uint* flags, int tile_depth) {
    // Odd pitches keep work-items that walk different rows in different banks.
    local float staged[STAGED_HEIGHT][STAGED_WIDTH + 1];
    local float along_x[STAGED_HEIGHT][WIDTH + 1];
    local uint group_flags;

    const int column = get_local_id(0);
    const int row = get_local_id(1);
    const int3 skip = (int3)((int)get_group_id(0) * WIDTH, (int)get_group_id(1) * HEIGHT, (int)get_group_id(2) * tile_depth);
    const int3 first = start + skip;
    const int depth = lesser(tile_depth, extent.z - skip.z);
    const int own_rows = skip.x + column < extent.x ? extent.y - skip.y - row * PER_ITEM : 0;
    long to = offset_of(&out, first.x, first.y, first.z) + column + row * PER_ITEM * out.row_pitch;

    int xs[COLUMNS_EACH];
    int ys[ROWS_EACH];
#pragma unroll
    for (int i = 0; i < COLUMNS_EACH; ++i) {
        xs[i] = column + i * WIDTH < STAGED_WIDTH ? index_of(&in, 0, first.x - RADIUS_X + column + i * WIDTH, border) : OUTSIDE;
    }
#pragma unroll
    for (int j = 0; j < ROWS_EACH; ++j) ys[j] = index_of(&in, 1, first.y - RADIUS_Y + row + j * GROUP_ROWS, border);

    float sums[PER_ITEM][2 * RADIUS_Z + 1];
#pragma unroll
    for (int o = 0; o < PER_ITEM; ++o) {
#pragma unroll
        for (int tap = 0; tap <= 2 * RADIUS_Z; ++tap) sums[o][tap] = 0.0f;
    }
    uint written = 0;
    float fetched[ROWS_EACH][COLUMNS_EACH];
    fetch(input, &in, xs, ys, first.z - radius.z, border, fill, fetched);

    for (int z = -radius.z; z < depth + RADIUS_Z; ++z) {
#pragma unroll
        for (int j = 0; j < ROWS_EACH; ++j) {
#pragma unroll
            for (int i = 0; i < COLUMNS_EACH; ++i) {
                const int x = column + i * WIDTH;
                const int y = row + j * GROUP_ROWS;
                if (x < STAGED_WIDTH && y < STAGED_HEIGHT) staged[y][x] = fetched[j][i];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        // The next slice is on its way while this one is filtered.
        fetch(input, &in, xs, ys, first.z + z + 1, border, fill, fetched);

        for (int run = row * WIDTH + column; run < STAGED_HEIGHT * (WIDTH / RUN); run += WIDTH * GROUP_ROWS) {
            const int x = run / STAGED_HEIGHT * RUN;
            const int y = run % STAGED_HEIGHT;
            float values[RUN + 2 * RADIUS_X];
#pragma unroll
            for (int i = 0; i < RUN + 2 * RADIUS_X; ++i) values[i] = staged[y][x + i];
#pragma unroll
            for (int o = 0; o < RUN; ++o) {
                float sum = 0.0f;
#pragma unroll
                for (int tap = 0; tap <= 2 * RADIUS_X; ++tap) {
                    sum = add_tap(sum, taps.x[tap], values[o + tap], tap, radius.x, RADIUS_X);
                }
                along_x[y][x + o] = sum;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        float values[PER_ITEM + 2 * RADIUS_Y];
#pragma unroll
        for (int j = 0; j < PER_ITEM + 2 * RADIUS_Y; ++j) values[j] = along_x[row * PER_ITEM + j][column];
#pragma unroll
        for (int o = 0; o < PER_ITEM; ++o) {
            float value = 0.0f;
#pragma unroll
            for (int tap = 0; tap <= 2 * RADIUS_Y; ++tap) {
                value = add_tap(value, taps.y[tap], values[o + tap], tap, radius.y, RADIUS_Y);
            }
            // sums[o][tap] belongs to the output that takes this slice with that tap.
#pragma unroll
            for (int tap = 2 * RADIUS_Z; tap >= 0; --tap) {
                sums[o][tap] = add_tap(tap > 0 ? sums[o][tap - 1] : 0.0f, taps.z[tap], value, tap, radius.z, RADIUS_Z);
            }
            if (z >= RADIUS_Z && o < own_rows) {
                const Output result = to_output(sums[o][2 * RADIUS_Z]);
                output[to + o * out.row_pitch] = result;
                written |= bits_of(result);
            }
        }
        if (z >= RADIUS_Z) to += out.slice_pitch;
    }
    raise_group_flags(flags, &group_flags, written, column == 0 && row == 0);
}
