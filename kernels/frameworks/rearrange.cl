// Moves whole voxels: each axis of the output runs, forwards or backwards, along one axis of the input.
//
// On a CPU a work-item takes a tile. It reads rows of the input into a block, and writes rows of the output
// from there, so both run through memory in order however the axes are swapped. On a GPU a work-item takes a
// column along z.
#include <frameworks/spots.cl>

// One axis of the output.
typedef struct {
    long pitch;  // of the input's brick along it, or 1 for a texture
    int first;   // the input's position for the output's position 0
    int direction;
    int axis;  // of the input
    int padding;
} Line;

typedef struct {
    Line x, y, z;
    long fill;  // the bits of an Output
    int border;
    int padding;
} Rearrangement;

INLINE Output fill_of(const Rearrangement* how) {
#if OUTPUT_FLOAT
    return as_float((int)how->fill);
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
#include <vectors.cl>

#define LANES LANES_OF(OUTPUT_BITS)
DEFINE_VECTOR(Inputs, INPUT, LANES)
DEFINE_VECTOR(Outputs, OUTPUT, LANES)

// The host's tiles hold at most BLOCK * BLOCK voxels along x or, where rows are turned, BLOCK along each axis.
#define BLOCK 64

INLINE void read_beyond(global const Input* row, const Brick* in, const Rearrangement* how, Line line, int begin,
                        int end, Output* to) {
    for (int i = begin; i < end; ++i) {
        const long offset = offset_along(in, line, i, how->border);
        to[i - begin] = offset < 0 ? fill_of(how) : (Output)row[offset];
    }
}

// The outputs from `begin` to `end` of the line that runs along x of the input, at the offsets of the other two.
INLINE void read_line(global const Input* input, const Brick* in, const Rearrangement* how, Line line, int begin,
                      int end, long offset, long other_offset, Output* to) {
    if ((offset | other_offset) < 0) {
        for (int i = 0; i < end - begin; ++i) to[i] = fill_of(how);
        return;
    }
    global const Input* row = input + offset + other_offset;
    // Those from `low` to `high` lie within the input.
    const int side = in->volume_extent[0];
    const int entry = line.direction > 0 ? -line.first : line.first - side + 1;
    const int low = lesser(greater(entry, begin), end);
    const int high = lesser(greater(entry + side, begin), end);
    read_beyond(row, in, how, line, begin, low, to);
    read_beyond(row, in, how, line, high, end, to + (high - begin));
    row += index_of(in, 0, line.first + line.direction * low, BORDER_NEAREST);
    to += low - begin;
    if (line.direction > 0) {
        for (long i = 0; i < high - low; ++i) to[i] = (Output)row[i];
    } else {
        for (long i = 0; i < high - low; ++i) to[i] = (Output)row[-i];
    }
}

// The usual case of `read_line`, straight into the output: a row runs forwards, and a vector of it or more lies
// within the input. Returns false for any other.
INLINE bool copy_row(global const Input* input, const Brick* in, const Rearrangement* how, int begin, int end,
                     long offset, long other_offset, global Output* to) {
    const int low = greater(-how->x.first, begin);
    const int high = lesser(in->volume_extent[0] - how->x.first, end);
    if ((offset | other_offset) < 0 || how->x.direction < 0 || high - low < LANES) return false;
    global const Input* row = input + offset + other_offset;
    global const Input* from = row + index_of(in, 0, how->x.first + low, BORDER_NEAREST);
    for (int next = 0; next < high - low; next += LANES) {
        const int i = lesser(next, high - low - LANES);  // a whole last vector, over the one before
        store_Outputs(CONVERT(load_Inputs(from + i), Outputs, OUTPUT, LANES), to + (low - begin) + i);
    }
    for (int x = begin == low ? high : begin; x < end; x = x + 1 == low ? high : x + 1) {
        const long beyond = offset_along(in, how->x, x, how->border);
        to[x - begin] = beyond < 0 ? fill_of(how) : (Output)row[beyond];
    }
    return true;
}

OUT_OF_LINE void copy_tile(global const INPUT* restrict input, Brick in, global OUTPUT* restrict output, Brick out, int3 first,
                           int3 end, Rearrangement how) {
    const int width = end.x - first.x;
    output += offset_of(&out, first.x, first.y, first.z);
    Output block[BLOCK * BLOCK];

    if (how.x.axis == 0) {
        for (int z = first.z; z < end.z; ++z) {
            for (int y = first.y; y < end.y; ++y) {
                const long row = offset_along(&in, how.y, y, how.border);
                const long slice = offset_along(&in, how.z, z, how.border);
                global Output* to = output + (y - first.y) * out.row_pitch + (z - first.z) * out.slice_pitch;
                if (copy_row(input, &in, &how, first.x, end.x, row, slice, to)) continue;
                read_line(input, &in, &how, how.x, first.x, end.x, row, slice, block);
                for (int x = 0; x < width; ++x) to[x] = block[x];
            }
        }
        return;
    }

    // Of y and z, `along` follows the input's rows and `across` is the other.
    const bool is_y = how.y.axis == 0;
    const Line along = is_y ? how.y : how.z;
    const Line across = is_y ? how.z : how.y;
    const int2 begin = is_y ? first.yz : first.zy;
    const int2 stop = is_y ? end.yz : end.zy;
    const long along_pitch = is_y ? out.row_pitch : out.slice_pitch;
    const long across_pitch = is_y ? out.slice_pitch : out.row_pitch;
    for (int layer = begin.s1; layer < stop.s1; ++layer, output += across_pitch) {
        for (int x = 0; x < width; ++x) {
            read_line(input, &in, &how, along, begin.s0, stop.s0, offset_along(&in, how.x, first.x + x, how.border),
                      offset_along(&in, across, layer, how.border), block + x * BLOCK);
        }
        for (long i = 0; i < stop.s0 - begin.s0; ++i) {
#pragma unroll 8
            for (long x = 0; x < width; ++x) output[i * along_pitch + x] = block[x * BLOCK + i];
        }
    }
}

KERNEL(1, 1, 1) void rearrange(
    global const INPUT* restrict input, Brick in, global OUTPUT* restrict output, Brick out, int3 start, int3 extent,
    int3 tile, Rearrangement how) {
    const int3 first = start + (int3)((int)get_global_id(0), (int)get_global_id(1), (int)get_global_id(2)) * tile;
    copy_tile(input, in, output, out, first, min(first + tile, start + extent), how);
}

#else

// At the offsets along the output's three axes.
INLINE Input read_at(INPUT_MEMORY input, const Brick* in, const Rearrangement* how, long x, long y, long z) {
#ifdef TEXTURE
#define ALONG(own) (int)(how->x.axis == own ? x : how->y.axis == own ? y : z)
    return read_input(input, in, ALONG(0), ALONG(1), ALONG(2));
#else
    return input[x + y + z];
#endif
}

KERNEL(16, 2 * GROUP_ROWS, 1) void rearrange(
    INPUT_MEMORY input, Brick in, OUTPUT_MEMORY output, Brick out, int3 start, int3 extent, int3 tile, Rearrangement how) {
    const int3 first = start + (int3)((int)get_global_id(0), (int)get_global_id(1), (int)get_global_id(2) * tile.z);
    const int3 end = start + extent;
    if (first.x >= end.x || first.y >= end.y) return;
    const long x = offset_along(&in, how.x, first.x, how.border);
    const long y = offset_along(&in, how.y, first.y, how.border);
    OutputSpot to = spot_at(output, &out, first);
    for (int slice = first.z; slice < lesser(first.z + tile.z, end.z); ++slice, to = spot_after(to, &out, 0, 0, 1)) {
        const long z = offset_along(&in, how.z, slice, how.border);
        write_spot(output, to, (x | y | z) < 0 ? fill_of(&how) : (Output)read_at(input, &in, &how, x, y, z));
    }
}

#endif
