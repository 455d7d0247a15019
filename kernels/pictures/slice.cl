// Samples a plane, as <frameworks/resample.cl> would. The z of `sampling` runs through a slab, whose `count` samples
// are folded into one. Those that lie outside the volume, and NaN, are left out of that.
//
// On a CPU a work-item takes a tile, and a vector holds neighbours along x. On a GPU a work-item takes a pixel.
#ifdef CPU_SCHEDULE
#define IN_VECTORS
#define PAIR_ACCESS volatile
#endif
#include <frameworks/resample_methods.cl>

// The order of Slice::Mode.
#define MODE_MAX 0
#define MODE_MIN 1
#define MODE_MEAN 2

typedef struct {
    Samples value;  // for a mean, the sum of the parts
    Ints count;     // of the numbers in it
    Ints is_inside;
} Fold;

// Samples are summed in parts of this size, which cannot overflow. It is a power of two, and so changes no digit.
INLINE float part_of(int count) {
    return INPUT_FLOAT ? as_float((127 - 32 + clz(count)) << 23) : 1.0f;
}

INLINE Fold folded(Fold fold, Samples sample, Ints is_inside, int count, int mode) {
    const Ints counts = is_inside & (sample == sample);
    const Ints is_first = fold.count == 0;
#ifdef LINEAR
    if (mode == MODE_MEAN) {
        sample *= part_of(count);
        fold.value = (is_inside & is_first) ? sample : counts ? fold.value + sample : fold.value;
    } else
#endif
    {
        const Ints leads = mode == MODE_MAX ? sample > fold.value : sample < fold.value;
        fold.value = (is_inside & (is_first | leads)) ? sample : fold.value;
    }
    fold.count = counts ? fold.count + 1 : fold.count;
    fold.is_inside |= is_inside;
    return fold;
}

INLINE Samples value_of(Fold fold, int count, int mode) {
#ifdef LINEAR
    if (mode == MODE_MEAN) return fold.value / (CONVERT_LANES(fold.count, float) * part_of(count));
#endif
    return fold.value;
}

#ifdef IN_VECTORS

typedef LANES_TYPE(OUTPUT) Outputs;
DEFINE_VECTOR(Pixels, OUTPUT, LANES)
#define MASK TYPE(OUTPUT_BITS, 1, 0)

INLINE Outputs finished(Samples samples) {
#if !defined(LINEAR) || OUTPUT_FLOAT
    return CONVERT_LANES(samples, OUTPUT);
#elif OUTPUT_BITS < 32
    return CONVERT_LANES(JOIN(as_, LANES_TYPE(int))(samples + ROUNDER), OUTPUT);
#else
    Outputs outputs;
    PLAIN_LOOP for (int lane = 0; lane < LANES; ++lane) ((Output*)&outputs)[lane] = finish(((float*)&samples)[lane]);
    return outputs;
#endif
}

#define WITHIN 0  // all points lie between voxels of the brick
#define ASTRIDE 1
#define BEYOND 2  // all lie outside the volume

// Of the points of a box of pixels, by its corners.
INLINE int reach_of(const Brick* brick, const Sampling* sampling, int3 first, int width, int height) {
    bool is_within = true;
    bool is_beyond = false;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        // In 1/256 of a voxel, lest the overhang of a tile overflow.
        const long origin = (sampling->origin[axis] + (long)way_along(sampling, axis, first.x, first.y, first.z)) >> 24;
        const long across = (sampling->step[axis][0] >> 8) * (width - 1) >> 16;
        const long down = (sampling->step[axis][1] >> 8) * (height - 1) >> 16;
        const int slack = 4 * sampling->span[axis];
        const long low = origin + (across < 0 ? across : 0) + (down < 0 ? down : 0);
        const long high = origin + (across > 0 ? across : 0) + (down > 0 ? down : 0) + slack;
        const long last = lesser(brick->origin[axis] + brick->extent[axis], sampling->side[axis]) - 1;
        is_within &= (low >= (long)brick->origin[axis] << 8) & (high <= last << 8);
        is_beyond |= (high < -132) | (low > ((long)sampling->side[axis] << 8) - 128);
    }
    return is_within ? WITHIN : is_beyond ? BEYOND : ASTRIDE;
}

// The voxels so far from those of a point will be read soon. A plane crosses the rows of a volume, so a processor
// cannot see them coming. Neighbouring lanes ask for different rows of their cells.
INLINE void fetch_cells_ahead(INPUT_MEMORY input, const Brick* in, const Sampling* sampling, Point point, long way) {
#ifdef CLANG_VECTORS
    const Place place = cell_of(in, sampling, point).place;
#pragma unroll
    for (int lane = 0; lane < LANES; ++lane) {
        global const Input* const row = input + way + (lane & 1) * in->row_pitch + (lane >> 1 & 1) * in->slice_pitch;
        __builtin_prefetch((const void*)(size_t)(row + place[lane]));
    }
#endif
}

// One layer of a column of vectors.
INLINE void sample_column(INPUT_MEMORY input, const Brick* in, const Sampling* sampling, Point point, int height,
                          int reach, Samples* samples, Ints* inside) {
    const Point to_next = way_for(sampling, 0, 1, 0);
    long to_next_column = 0;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        const long pitch = axis == 0 ? 1 : axis == 1 ? in->row_pitch : in->slice_pitch;
        to_next_column += ((long)(way_along(sampling, axis, LANES, 0, 0) + (1UL << 31)) >> 32) * pitch;
    }
    if (reach == WITHIN) {
        point.axis[0].is_interior = point.axis[1].is_interior = point.axis[2].is_interior = true;
        PLAIN_LOOP for (int y = 0; y < height; ++y, point = moved(point, to_next)) {
            fetch_cells_ahead(input, in, sampling, point, to_next_column);
            inside[y] = -1;
            samples[y] = interpolate(input, in, sampling, point);
        }
        return;
    }
    PLAIN_LOOP for (int y = 0; y < height; ++y, point = moved(point, to_next)) {
        if (reach == ASTRIDE) fetch_cells_ahead(input, in, sampling, point, to_next_column);
        inside[y] = reach == BEYOND ? (Ints)0 : is_inside(sampling, point);
        samples[y] = reach == BEYOND ? (Samples)0 : interpolate(input, in, sampling, point);
    }
}

OUT_OF_LINE void slice_tile(INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 first, int3 end,
                            Sampling sampling, int count, int mode) {
    const int height = lesser(TILE_HEIGHT, end.y - first.y);
    const Point to_lanes = way_to_lanes(&sampling);
    const Outputs fill = (Outputs)fill_of(&sampling);
    for (int x = first.x; x < lesser(first.x + TILE_WIDTH, end.x); x += LANES) {
        Samples samples[TILE_HEIGHT];
        Ints inside[TILE_HEIGHT];
        Fold folds[TILE_HEIGHT];
        PLAIN_LOOP for (int z = 0; z < count; ++z) {
            sample_column(input, &in, &sampling, moved(point_for(&sampling, x, first.y, z), to_lanes), height,
                          reach_of(&in, &sampling, (int3)(x, first.y, z), LANES, height), samples, inside);
            if (count == 1) break;
            PLAIN_LOOP for (int y = 0; y < height; ++y) {
                const Fold none = {(Samples)0, (Ints)0, (Ints)0};
                folds[y] = folded(z == 0 ? none : folds[y], samples[y], inside[y], count, mode);
            }
        }
        global Output* to = output + offset_of(&out, x, first.y, 0);
        PLAIN_LOOP for (int y = 0; y < height; ++y, to += out.row_pitch) {
            const Ints is_inside = count == 1 ? inside[y] : folds[y].is_inside;
            const Outputs values = finished(count == 1 ? samples[y] : value_of(folds[y], count, mode));
            const Outputs pixels = CONVERT_LANES(is_inside, MASK) ? values : fill;
            if (x + LANES <= end.x) {
                store_Pixels(pixels, to);
            } else {
                PLAIN_LOOP for (int lane = 0; lane < end.x - x; ++lane) to[lane] = ((const Output*)&pixels)[lane];
            }
        }
    }
}

KERNEL(1, 1, 1) void slice(INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 start,
                           int3 extent, Sampling sampling, int count, int mode) {
    const int3 first = start + (int3)((int)get_global_id(0) * TILE_WIDTH, (int)get_global_id(1) * TILE_HEIGHT, 0);
    slice_tile(input, in, output, out, first, start + extent, sampling, count, mode);
}

#else

KERNEL(16, 2 * GROUP_ROWS, 1) void slice(INPUT_MEMORY input, Brick in, OUTPUT_MEMORY output, Brick out, int3 start,
                                         int3 extent, Sampling sampling, int count, int mode) {
    if ((int)get_global_id(0) >= extent.x || (int)get_global_id(1) >= extent.y) return;
    const int x = start.x + (int)get_global_id(0);
    const int y = start.y + (int)get_global_id(1);
    const Point to_next = way_for(&sampling, 0, 0, 1);
    Point point = point_for(&sampling, x, y, 0);
    Fold fold = {0, 0, 0};
    if (count == 1) mode = MODE_MAX;
    for (int z = 0; z < count; ++z, point = moved(point, to_next)) {
        if (is_inside(&sampling, point)) fold = folded(fold, interpolate(input, &in, &sampling, point), 1, count, mode);
    }
    write_output(output, &out, index_within(&out, 0, x), index_within(&out, 1, y), 0,
                 fold.is_inside ? finish(value_of(fold, count, mode)) : fill_of(&sampling));
}

#endif
