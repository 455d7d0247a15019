// NEAREST and LINEAR on a CPU, where each axis of the output runs along the same axis of the input.
//
// A work-item takes a tile, whose rows all sample the same x, so those are worked out once. For each row it
// blends four rows of the input into one, which needs no scattered loads, and then samples that. The bits are
// those of resample.cl.
#include <frameworks/resample_methods.cl>

// What the rows of a tile have in common. Only the outputs from `begin` to `end` lie inside the input.
typedef struct {
    int begin, end;
    int lowest, count;       // of the input's indices
    int index[TILE_WIDTH];  // counted from the lowest
    float weight[TILE_WIDTH];
} Columns;

INLINE void find_columns(const Brick* in, const Sampling* sampling, int first, int width, Columns* columns) {
    int begin = width, end = 0;
    int lowest = INT_MAX, highest = 0;
    for (int x = 0; x < width; ++x) {
        const Coordinate coordinate = point_for(sampling, first + x, 0, 0).axis[0];
        if (!is_inside_along(sampling, 0, coordinate)) continue;
#ifdef NEAREST
        columns->index[x] = nearest_index(in, sampling, 0, coordinate);
#else
        const Interval interval = interval_of(in, sampling, 0, coordinate);
        columns->index[x] = interval.index;
        columns->weight[x] = interval.weight;
#endif
        begin = lesser(begin, x);
        end = x + 1;
        lowest = lesser(lowest, columns->index[x]);
        highest = greater(highest, columns->index[x]);
    }
    for (int x = begin; x < end; ++x) columns->index[x] -= lowest;
    columns->begin = begin;
    columns->end = end;
    columns->lowest = lowest;
    columns->count = highest - lowest + 1 + sampling->span[0];
}

#ifdef NEAREST

INLINE void sample_row(INPUT_MEMORY input, const Brick* in, const Sampling* sampling, Point point,
                       const Columns* columns, global Output* restrict to) {
    input += columns->lowest + nearest_index(in, sampling, 1, point.axis[1]) * in->row_pitch +
             nearest_index(in, sampling, 2, point.axis[2]) * in->slice_pitch;
#pragma unroll 8
    for (int x = columns->begin; x < columns->end; ++x) to[x] = input[columns->index[x]];
}

#else

INLINE void sample_row(INPUT_MEMORY input, const Brick* in, const Sampling* sampling, Point point,
                       const Columns* columns, global Output* restrict to) {
    const Interval y = interval_of(in, sampling, 1, point.axis[1]);
    const Interval z = interval_of(in, sampling, 2, point.axis[2]);
    global const Input* row = input + columns->lowest + y.index * in->row_pitch + z.index * in->slice_pitch;
    global const Input* next = row + sampling->span[1] * in->row_pitch;
    const long above = sampling->span[2] * in->slice_pitch;

    // The host sizes the tile to fit.
    float blended[MOST_INPUTS + 1];
    const int count = columns->count;
    for (int x = 0; x < count; ++x) {
        const float low = blend(row[x], row[x + above], z.weight);
        blended[x] = blend(low, blend(next[x], next[x + above], z.weight), y.weight);
    }
    blended[count] = blended[count - 1];

    // A loop of its own, in which two neighbours move as one word, leaves the last one to be vectorised.
    float pairs[2 * TILE_WIDTH];
    const int begin = columns->begin, end = columns->end;
#pragma unroll 8
    for (long x = begin; x < end; ++x) {
        const float* from = blended + columns->index[x];
        const float low = from[0], high = from[1];
        pairs[2 * x] = low;
        pairs[2 * x + 1] = high;
    }
    for (long x = begin; x < end; ++x) to[x] = finish(blend(pairs[2 * x], pairs[2 * x + 1], columns->weight[x]));
}

#endif

OUT_OF_LINE void sample_tile(INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 first, int3 end,
                             int3 tile, Sampling sampling) {
    const int width = lesser(tile.x, end.x - first.x);
    const Output fill = fill_of(&sampling);
    Columns columns;
    find_columns(&in, &sampling, first.x, width, &columns);

    for (int z = first.z; z < lesser(first.z + tile.z, end.z); ++z) {
        for (int y = first.y; y < lesser(first.y + tile.y, end.y); ++y) {
            const Point point = point_for(&sampling, first.x + columns.begin, y, z);
            global Output* restrict to = output + offset_of(&out, first.x, y, z);
            const bool meets_input = columns.begin < columns.end && is_inside(&sampling, point);
            if (!meets_input || columns.end - columns.begin < width) {
                for (int x = 0; x < width; ++x) to[x] = fill;
            }
            if (meets_input) sample_row(input, &in, &sampling, point, &columns, to);
        }
    }
}

KERNEL(1, 1, 1) void resample(
    INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 start, int3 extent, int3 tile,
    Sampling sampling) {
    const int3 first = start + (int3)((int)get_global_id(0), (int)get_global_id(1), (int)get_global_id(2)) * tile;
    sample_tile(input, in, output, out, first, start + extent, tile, sampling);
}
