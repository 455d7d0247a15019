// Shortens an axis: each output is the greatest, the least or the sum of a cell of neighbours along it. It is the
// sum if the output's type is the wider. NaN is skipped, unless the cell holds nothing else.
#include <frameworks/rows.cl>

// There are few rows, of long cells, so on a GPU each cell has a work-item.
#ifdef CPU_SCHEDULE
#define FOR_OWN_CELLS(x, width) for (int x = 0; x < (width); ++x)
#else
#define FOR_OWN_CELLS(x, width) for (int x = get_global_id(0); x < (width); x += get_global_size(0))
#endif

INLINE Output combined(Output so_far, Input value, bool greatest) {
#if OUTPUT_BITS > INPUT_BITS
    return so_far + value;
#else
    return ((greatest ? value > so_far : value < so_far) | (so_far != so_far)) ? value : so_far;
#endif
}

INLINE Output of_cell(global const Input* restrict from, long pitch, int length, bool greatest) {
    Output so_far = OUTPUT_BITS > INPUT_BITS ? 0 : from[0];
#ifndef CPU_SCHEDULE
#pragma unroll 16
#endif
    for (int i = 0; i < length; ++i) so_far = combined(so_far, from[i * pitch], greatest);
    return so_far;
}

// A row of cells that lie across it, `pitch` from voxel to voxel. A CPU takes PIECE voxels of several rows at once,
// which are long enough runs for it to fetch ahead.
#define PIECE 4096
INLINE void across_row(global const Input* restrict from, global Output* restrict to, int width, long pitch,
                       int length, bool greatest) {
#ifdef CPU_SCHEDULE
    for (int first = 0; first < width; first += PIECE) {
        const int end = lesser(first + PIECE, width);
        for (int x = first; x < end; ++x) to[x] = from[x];
        int i = 1;
        for (; i + 4 <= length; i += 4) {
            for (int x = first; x < end; ++x) {
                Output so_far = to[x];
#pragma unroll
                for (int row = i; row < i + 4; ++row) so_far = combined(so_far, from[row * pitch + x], greatest);
                to[x] = so_far;
            }
        }
        for (; i < length; ++i) {
            for (int x = first; x < end; ++x) to[x] = combined(to[x], from[i * pitch + x], greatest);
        }
    }
#else
    FOR_OWN_CELLS(x, width) to[x] = of_cell(from + x, pitch, length, greatest);
#endif
}

// A row of cells that lie along it, in the `left` voxels up to its end.
INLINE void along_row(global const Input* restrict from, global Output* restrict to, int width, int left,
                      bool greatest) {
    FOR_OWN_CELLS(x, width) {
        const int first = x * ROW_CELL;
        to[x] = first + ROW_CELL <= left ? of_cell(from + first, 1, ROW_CELL, greatest)
                                         : of_cell(from + first, 1, left - first, greatest);
    }
}

ROW_KERNEL void cells(global const INPUT* restrict input, Brick in, global OUTPUT* restrict output, Brick out,
                             int3 start, int3 extent, int axis, int cell, int greatest) {
    // Where rows of both bricks follow each other, a CPU takes several as one.
#ifdef CPU_SCHEDULE
    const bool adjoin = axis == 2 && extent.z == 1 && in.row_pitch == extent.x && out.row_pitch == extent.x;
    const int joined = adjoin ? greater(lesser(PIECE / extent.x, extent.y / (int)get_global_size(1)), 1) : 1;
#else
    const int joined = 1;
#endif
    for (int row = joined * get_global_id(1); row < extent.y * extent.z; row += joined * get_global_size(1)) {
        const int width = extent.x * lesser(joined, extent.y * extent.z - row);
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
            across_row(from, to, width, pitch, lesser(cell, left), true);
        } else {
            across_row(from, to, width, pitch, lesser(cell, left), false);
        }
    }
}
