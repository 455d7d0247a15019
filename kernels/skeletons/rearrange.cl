// Moves whole voxels: each axis of the output runs, forwards or backwards, along one axis of the input.
//
// On a CPU a work-item takes a tile, and copies the part of each row that lies within the input in one loop.
// On a GPU a work-item takes a column along z.
#include <brick.cl>

// One axis of the output.
typedef struct {
    long pitch;  // of the input's brick along it
    int first;   // the input's position for the output's position 0
    int direction;
    int axis;  // of the input
    int padding;
} Line;

typedef struct {
    Line x, y, z;
    int border;
    int fill;  // the bits of an Output
} Rearrangement;

INLINE Output fill_of(const Rearrangement* how) {
#if OUTPUT_FLOAT
    return as_float(how->fill);
#else
    return (Output)how->fill;
#endif
}

// Negative where a constant border supplies the value.
INLINE long offset_along(const Brick* in, Line line, int position, int border) {
    position = line.first + line.direction * position;
    // Spelt out, because a GPU would move the brick to slow memory to index it by a variable.
    const int index = line.axis == 0   ? index_of(in, 0, position, border)
                      : line.axis == 1 ? index_of(in, 1, position, border)
                                       : index_of(in, 2, position, border);
    return index * line.pitch;
}

#ifdef CPU_SCHEDULE

INLINE void copy_beyond(global const Input* row, const Brick* in, const Rearrangement* how, int begin, int end,
                        global Output* restrict to) {
    for (int x = begin; x < end; ++x) {
        const long offset = offset_along(in, how->x, x, how->border);
        to[x - begin] = offset < 0 ? fill_of(how) : (Output)row[offset];
    }
}

INLINE void copy_within(global const Input* from, long stride, int count, global Output* restrict to) {
    if (stride == 1) {
        for (int x = 0; x < count; ++x) to[x] = (Output)from[x];
    } else if (stride == -1) {
        for (int x = 0; x < count; ++x) to[x] = (Output)from[-x];
    } else {
        for (int x = 0; x < count; ++x) to[x] = (Output)from[x * stride];
    }
}

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void rearrange(
    global const INPUT* restrict input, Brick in, global OUTPUT* restrict output, Brick out, int3 start, int3 extent,
    int3 tile, Rearrangement how) {
    const int3 first = start + (int3)((int)get_global_id(0), (int)get_global_id(1), (int)get_global_id(2)) * tile;
    const int3 end = start + extent;
    const int last_x = lesser(first.x + tile.x, end.x);
    // The outputs from `low` to `high` lie within the input.
    const int side = in.volume_extent[how.x.axis];
    const int entry = how.x.direction > 0 ? -how.x.first : how.x.first - side + 1;
    const int low = lesser(greater(entry, first.x), last_x);
    const int high = lesser(greater(entry + side, first.x), last_x);
    const long offset_x = offset_along(&in, how.x, low, BORDER_NEAREST);

    for (int z = first.z; z < lesser(first.z + tile.z, end.z); ++z) {
        const long offset_z = offset_along(&in, how.z, z, how.border);
        for (int y = first.y; y < lesser(first.y + tile.y, end.y); ++y) {
            const long offset_y = offset_along(&in, how.y, y, how.border);
            global Output* restrict to = output + offset_of(&out, first.x, y, z);
            if ((offset_y | offset_z) < 0) {
                for (int x = 0; x < last_x - first.x; ++x) to[x] = fill_of(&how);
                continue;
            }
            global const Input* row = input + offset_y + offset_z;
            copy_beyond(row, &in, &how, first.x, low, to);
            copy_within(row + offset_x, how.x.direction * how.x.pitch, high - low, to + (low - first.x));
            copy_beyond(row, &in, &how, high, last_x, to + (high - first.x));
        }
    }
}

#else

kernel __attribute__((reqd_work_group_size(16, 2 * GROUP_ROWS, 1))) void rearrange(
    global const INPUT* restrict input, Brick in, global OUTPUT* restrict output, Brick out, int3 start, int3 extent,
    int3 tile, Rearrangement how) {
    const int3 first = start + (int3)((int)get_global_id(0), (int)get_global_id(1), (int)get_global_id(2) * tile.z);
    const int3 end = start + extent;
    if (first.x >= end.x || first.y >= end.y) return;
    const long offset_x = offset_along(&in, how.x, first.x, how.border);
    const long offset_y = offset_along(&in, how.y, first.y, how.border);
    output += offset_of(&out, first.x, first.y, first.z);
    for (int z = first.z; z < lesser(first.z + tile.z, end.z); ++z, output += out.slice_pitch) {
        const long offset_z = offset_along(&in, how.z, z, how.border);
        *output = (offset_x | offset_y | offset_z) < 0 ? fill_of(&how) : (Output)input[offset_x + offset_y + offset_z];
    }
}

#endif
