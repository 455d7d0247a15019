// For plain copies, whose grid comes from `row_grid` in rows.hpp. Work-groups take whole rows in turn, from
// get_global_id(1) on, and their work-items share a row. On a CPU a group is one work-item.
#pragma once
#include <brick.cl>

#ifdef CPU_SCHEDULE
#define GROUP_WIDTH 1
#define FIRST_IN_ROW 0
#else
#define GROUP_WIDTH 32
#define FIRST_IN_ROW (int)get_local_id(0)
#endif

#define ROW_KERNEL KERNEL(GROUP_WIDTH, GROUP_ROWS, 1)

// At a position within the volume or beyond its border.
INLINE float read_anywhere(INPUT_MEMORY input, const Brick* brick, int3 position, int border, float fill) {
    const int x = index_of(brick, 0, position.x, border);
    const int y = index_of(brick, 1, position.y, border);
    const int z = index_of(brick, 2, position.z, border);
    return (x | y | z) < 0 ? fill : (float)read_input(input, brick, x, y, z);
}
