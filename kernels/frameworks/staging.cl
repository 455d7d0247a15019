// Copies a row into a worker's memory with its border in place, so that the arithmetic
// needs no bounds. The framework defines first:
//
//     Staged, LANES                        what is stored, and how many go into a vector
//     Staged stage_one(Input)              converts a voxel
//     void stage_vector(from, to)          converts LANES of them, on a CPU
#pragma once
#include <brick.cl>

#ifdef CPU_SCHEDULE

INLINE Staged stage_at(global const Input* row, int x, const Brick* brick) {
    return holds_other_type(brick) ? (Staged)((global const float*)row)[x] : stage_one(row[x]);
}

INLINE void stage_vector_at(global const Input* row, int x, const Brick* brick, global Staged* to) {
#ifdef OR_FLOATS
    if (holds_other_type(brick)) return store_Floats(load_Floats((global const float*)row + x), to + x);
#endif
    stage_vector(row + x, to + x);
}

INLINE void stage_alike(Staged value, int count, global Staged* restrict to) {
    ROLLED_LOOP for (int i = 0; i < count; ++i) to[i] = value;
}

INLINE void stage_beyond(global const Input* restrict row, const Brick* brick, int first, int count, int border,
                         Staged fill, global Staged* restrict to) {
    if (count <= 0) return;
    if (border == BORDER_NEAREST || border == BORDER_CONSTANT) {
        stage_alike(border == BORDER_CONSTANT ? fill : stage_at(row, index_of(brick, 0, first, BORDER_NEAREST), brick), count, to);
    } else {
        PLAIN_LOOP for (int i = 0; i < count; ++i) to[i] = stage_at(row, index_of(brick, 0, first + i, border), brick);
    }
}

// Positions x to x + count - 1 of the row at (y, z). The stage must have asked for those within the volume.
INLINE void stage_row(global const Input* restrict input, const Brick* brick, int x, int count, int y, int z,
                      int border, Staged fill, global Staged* restrict to) {
    const int row_index = index_of(brick, 1, y, border);
    const int slice_index = index_of(brick, 2, z, border);
    if ((row_index | slice_index) < 0) return stage_alike(fill, count, to);
    global const Input* row = further(input, row_index * brick->row_pitch + slice_index * brick->slice_pitch, brick);

    const int before = greater(-x, 0);
    const int inside = lesser(x + count, brick->volume_extent[0]) - (x + before);
    global const Input* from = further(row, index_within(brick, 0, x + before), brick);
    fetch_ahead(further(from, 6 * brick->row_pitch, brick),
                lesser((int)(further(from, inside, brick) - from) * (int)sizeof(Input), 2048));
    if (inside >= LANES) {
        PLAIN_LOOP for (int i = 0; i < inside - LANES; i += LANES) stage_vector_at(from, i, brick, to + before);
        stage_vector_at(from, inside - LANES, brick, to + before);  // may overlap the one before
    } else {
        ROLLED_LOOP for (int i = 0; i < inside; ++i) to[before + i] = stage_at(from, i, brick);
    }
    stage_beyond(row, brick, x, before, border, fill, to);
    stage_beyond(row, brick, x + before + inside, count - before - inside, border, fill, to + before + inside);
}

#else

INLINE Staged stage_at(INPUT_MEMORY input, const Brick* brick, int x, int y, int z) {
#ifdef OR_FLOATS
    if (holds_other_type(brick)) return ((global const float*)input + z * brick->slice_pitch)[y * (int)brick->row_pitch + x];
#endif
    return stage_one(read_input(input, brick, x, y, z));
}

INLINE void stage_row(INPUT_MEMORY input, const Brick* brick, int x, int count, int y, int z, int border, Staged fill,
                      TILE_SPACE Staged* to) {
    const int row = index_of(brick, 1, y, border);
    const int slice = index_of(brick, 2, z, border);
#pragma unroll 2
    for (int i = own_lane(); i < count; i += LANES) {
        const int column = index_of(brick, 0, x + i, border);
        to[i] = (column | row | slice) < 0 ? fill : stage_at(input, brick, column, row, slice);
    }
}

#endif
