// Shortens an axis: each output is the greatest, the least or the sum of a cell of neighbours along it. It is the
// sum if the output's type is the wider. NaN is skipped, unless the cell holds nothing else.
#include <skeletons/rows.cl>

INLINE Output combined(Output so_far, Input value, bool greatest) {
#if OUTPUT_BITS > INPUT_BITS
    return so_far + value;
#else
    return ((greatest ? value > so_far : value < so_far) | (so_far != so_far)) ? value : so_far;
#endif
}

INLINE Output of_cell(global const Input* restrict from, long pitch, int length, bool greatest) {
    Output so_far = OUTPUT_BITS > INPUT_BITS ? 0 : from[0];
    for (int i = 0; i < length; ++i) so_far = combined(so_far, from[i * pitch], greatest);
    return so_far;
}

// A row of cells that lie across it, `pitch` from voxel to voxel.
INLINE void across_row(global const Input* restrict from, global Output* restrict to, int width, long pitch,
                       int length, bool greatest) {
#ifdef CPU_SCHEDULE
    for (int x = 0; x < width; ++x) to[x] = from[x];
    for (int i = 1; i < length; ++i) {
        for (int x = 0; x < width; ++x) to[x] = combined(to[x], from[i * pitch + x], greatest);
    }
#else
    for (int x = FIRST_IN_ROW; x < width; x += GROUP_WIDTH) to[x] = of_cell(from + x, pitch, length, greatest);
#endif
}

// A row of cells that lie along it, in the `left` voxels up to its end.
INLINE void along_row(global const Input* restrict from, global Output* restrict to, int width, int left,
                      bool greatest) {
    for (int x = FIRST_IN_ROW; x < width; x += GROUP_WIDTH) {
        const int first = x * ROW_CELL;
        to[x] = first + ROW_CELL <= left ? of_cell(from + first, 1, ROW_CELL, greatest)
                                         : of_cell(from + first, 1, left - first, greatest);
    }
}

kernel ROW_GROUPS void cells(global const INPUT* restrict input, Brick in, global OUTPUT* restrict output, Brick out,
                             int3 start, int3 extent, int axis, int cell, int greatest) {
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int y = start.y + row % extent.y;
        const int z = start.z + row / extent.y;
        global Output* to = output + offset_of(&out, start.x, y, z);
        const int first = (axis == 0 ? start.x : axis == 1 ? y : z) * cell;
        const int left = in.volume_extent[axis] - first;
        global const Input* from =
            input + offset_of(&in, axis == 0 ? first : start.x, axis == 1 ? first : y, axis == 2 ? first : z);
        const long pitch = axis == 1 ? in.row_pitch : in.slice_pitch;
        // Each call has a loop of its own, with no choice left in it.
        if (axis == 0 && greatest) {
            along_row(from, to, extent.x, left, true);
        } else if (axis == 0) {
            along_row(from, to, extent.x, left, false);
        } else if (greatest) {
            across_row(from, to, extent.x, pitch, lesser(cell, left), true);
        } else {
            across_row(from, to, extent.x, pitch, lesser(cell, left), false);
        }
    }
}
