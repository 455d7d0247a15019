// Copies a row into a worker's memory with its border in place, so that the arithmetic
// needs no bounds. The framework defines first:
//
//     Staged, LANES                        what is stored, and how many go into a vector
//     Staged stage_one(Input)              converts a voxel
//     void stage_vector(from, to)          converts LANES of them, on a CPU
#pragma once
#include <brick.cl>

#ifdef CPU_SCHEDULE

INLINE void stage_beyond(global const Input* restrict row, const Brick* brick, int first, int count, int border,
                         Staged fill, global Staged* restrict to) {
    if (count <= 0) return;
    if (border == BORDER_NEAREST || border == BORDER_CONSTANT) {
        const Staged value = border == BORDER_CONSTANT ? fill : stage_one(row[index_of(brick, 0, first, BORDER_NEAREST)]);
        for (int i = 0; i < count; ++i) to[i] = value;
    } else {
        for (int i = 0; i < count; ++i) to[i] = stage_one(row[index_of(brick, 0, first + i, border)]);
    }
}

// Positions x to x + count - 1 of the row at (y, z). The stage must have asked for those within the volume.
INLINE void stage_row(global const Input* restrict input, const Brick* brick, int x, int count, int y, int z,
                      int border, Staged fill, global Staged* restrict to) {
    const int row_index = index_of(brick, 1, y, border);
    const int slice_index = index_of(brick, 2, z, border);
    if ((row_index | slice_index) < 0) {
        for (int i = 0; i < count; ++i) to[i] = fill;
        return;
    }
    global const Input* row = input + row_index * brick->row_pitch + slice_index * brick->slice_pitch;

    const int before = greater(-x, 0);
    const int inside = lesser(x + count, brick->volume_extent[0]) - (x + before);
    global const Input* from = row + index_within(brick, 0, x + before);
    fetch_ahead(from + 6 * brick->row_pitch, lesser(inside * (int)sizeof(Input), 2048));
    if (inside >= LANES) {
        for (int i = 0; i < inside - LANES; i += LANES) stage_vector(from + i, to + before + i);
        stage_vector(from + inside - LANES, to + before + inside - LANES);  // may overlap the one before
    } else {
        for (int i = 0; i < inside; ++i) to[before + i] = stage_one(from[i]);
    }
    stage_beyond(row, brick, x, before, border, fill, to);
    stage_beyond(row, brick, x + before + inside, count - before - inside, border, fill, to + before + inside);
}

#else

INLINE void stage_row(INPUT_MEMORY input, const Brick* brick, int x, int count, int y, int z, int border, Staged fill,
                      TILE_SPACE Staged* to) {
    const int row = index_of(brick, 1, y, border);
    const int slice = index_of(brick, 2, z, border);
#pragma unroll 2
    for (int i = own_lane(); i < count; i += LANES) {
        const int column = index_of(brick, 0, x + i, border);
        to[i] = (column | row | slice) < 0 ? fill : stage_one(read_input(input, brick, column, row, slice));
    }
}

#endif
