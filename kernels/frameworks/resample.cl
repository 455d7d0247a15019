// Samples the input at an affine function of the output's position. With DISPLACED, three more volumes on
// the output's grid move each point on.
//
// On a CPU a work-item takes a tile, so that a turned volume is read from the cache, and a vector holds
// neighbours along x. On a GPU a work-item takes a column along z, and groups are nearly square, so that they
// touch few rows of the input at any angle.
#ifdef CPU_SCHEDULE
#define IN_VECTORS
#endif
#include <frameworks/resample_methods.cl>

#ifdef TEXTURE
#define FIELD_MEMORY read_only image3d_t
#else
#define FIELD_MEMORY global const float*
#endif

#ifdef DISPLACED
#define FIELD_PARAMETERS \
    , FIELD_MEMORY field_x, Brick brick_x, FIELD_MEMORY field_y, Brick brick_y, FIELD_MEMORY field_z, Brick brick_z
#define FIELD_ARGUMENTS , field_x, brick_x, field_y, brick_y, field_z, brick_z
#else
#define FIELD_PARAMETERS
#define FIELD_ARGUMENTS
#endif

// So many neighbours along an axis of the output are all interior if the first lies from `low` to `high`, in fixed point.
typedef struct {
    long low[3];
    long high[3];
} Interior;

INLINE Interior interior_of(const Brick* brick, const Sampling* sampling, int along, int count) {
    Interior interior;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        const long last = lesser(brick->origin[axis] + brick->extent[axis], sampling->side[axis]) - 1;
        // Bounded, lest it overflow. No brick is so long.
        const long way = (count - 1) * clamp(sampling->step[axis][along], -(1L << 61) / count, (1L << 61) / count);
        interior.low[axis] = ((long)brick->origin[axis] << 32) - (way < 0 ? way : 0);
#ifdef BY_SAMPLER
        const long short_of_last = HALF_A_WEIGHT + 1;
#else
        const long short_of_last = sampling->span[axis];
#endif
        interior.high[axis] = (last << 32) - short_of_last - (way > 0 ? way : 0);
    }
    return interior;
}

INLINE bool holds(const Interior* interior, const Sampling* sampling, int x, int y, int z) {
    bool within = true;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        const long fixed = sampling->origin[axis] + (long)way_along(sampling, axis, x, y, z);
        within &= (fixed >= interior->low[axis]) & (fixed <= interior->high[axis]);
    }
    return within;
}

#ifdef IN_VECTORS

// A row of a tile, as lanes and as vectors.
#define ROW_OF(scalar)                                  \
    union {                                             \
        scalar lane[TILE_WIDTH];                        \
        LANES_TYPE(scalar) vector[TILE_WIDTH / LANES];  \
    }
typedef ROW_OF(float) FieldRow;

INLINE void read_field_row(FIELD_MEMORY field, const Brick* brick, int x, int y, int z, int width, FieldRow* row) {
    field += offset_of(brick, x, y, z);
    row->vector[(width - 1) / LANES] = 0.0f;
    for (int i = 0; i < width; ++i) row->lane[i] = field[i];
}

OUT_OF_LINE void sample_tile(INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 first, int3 end,
                             int3 tile, Sampling sampling FIELD_PARAMETERS) {
    const int width = lesser(tile.x, end.x - first.x);
    const Point to_lanes = way_to_lanes(&sampling);
    const Point to_next = way_for(&sampling, LANES, 0, 0);
    const Output fill = fill_of(&sampling);
    const Interior interior = interior_of(&in, &sampling, 0, LANES);
    ROW_OF(SAMPLE) samples;
    ROW_OF(int) inside;

    for (int z = first.z; z < lesser(first.z + tile.z, end.z); ++z) {
        for (int y = first.y; y < lesser(first.y + tile.y, end.y); ++y) {
#ifdef DISPLACED
            FieldRow row_x, row_y, row_z;
            read_field_row(field_x, &brick_x, first.x, y, z, width, &row_x);
            read_field_row(field_y, &brick_y, first.x, y, z, width, &row_y);
            read_field_row(field_z, &brick_z, first.x, y, z, width, &row_z);
#endif
            Point next = moved(point_for(&sampling, first.x, y, z), to_lanes);
            for (int i = 0; i * LANES < width; ++i) {
                Point point = next;
                next = moved(next, to_next);
#ifdef DISPLACED
                point = moved(point, displacement_of(&sampling, row_x.vector[i], row_y.vector[i], row_z.vector[i]));
#elif !defined(CUBIC)
                if (holds(&interior, &sampling, first.x + i * LANES, y, z)) {
                    point.axis[0].is_interior = point.axis[1].is_interior = point.axis[2].is_interior = true;
                    inside.vector[i] = -1;
                    samples.vector[i] = interpolate(input, &in, &sampling, point);
                    continue;
                }
#endif
                const Ints mask = is_inside(&sampling, point);
                inside.vector[i] = mask;
                samples.vector[i] = any_lane(mask) ? interpolate(input, &in, &sampling, point) : (Samples)0;
            }
            global Output* restrict to = output + offset_of(&out, first.x, y, z);
            for (int x = 0; x < width; ++x) {
                const Output value = finish(samples.lane[x]);
                to[x] = inside.lane[x] != 0 ? value : fill;
            }
        }
    }
}

KERNEL(1, 1, 1) void resample(
    INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 start, int3 extent, int3 tile,
    Sampling sampling FIELD_PARAMETERS) {
    const int3 first = start + (int3)((int)get_global_id(0), (int)get_global_id(1), (int)get_global_id(2)) * tile;
    sample_tile(input, in, output, out, first, start + extent, tile, sampling FIELD_ARGUMENTS);
}

#else

INLINE float read_field(FIELD_MEMORY field, const Brick* brick, int x, int y, int z) {
#ifdef TEXTURE
    return vf_read(field, (int3)(index_within(brick, 0, x), index_within(brick, 1, y), index_within(brick, 2, z)));
#else
    return field[offset_of(brick, x, y, z)];
#endif
}

// A whole column whose points all lie between voxels of the brick.
INLINE void sample_interior(INPUT_MEMORY input, const Brick* in, Sampling sampling, int3 span, int3 first,
                            OUTPUT_MEMORY output, const Brick* out, int3 to) {
    sampling.span[0] = span.x, sampling.span[1] = span.y, sampling.span[2] = span.z;
    ulong fixed[3];
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        fixed[axis] = (ulong)sampling.origin[axis] + way_along(&sampling, axis, first.x, first.y, first.z);
    }
    // Where a point is one fetch and no branch, several are under way at once.
#if defined(BY_SAMPLER) && !INPUT_FLOAT
#pragma unroll 4
#else
#pragma unroll 1
#endif
    for (int z = 0; z < COLUMN; ++z) {
        Point point;
#pragma unroll
        for (int axis = 0; axis < 3; ++axis) {
            point.axis[axis] = coordinate_of(fixed[axis]);
            point.axis[axis].is_interior = true;
            fixed[axis] += (ulong)sampling.step[axis][2];
        }
        write_output(output, out, to.x, to.y, to.z + z, finish(interpolate(input, in, &sampling, point)));
    }
}

KERNEL(16, 2 * GROUP_ROWS, 1) void resample(
    INPUT_MEMORY input, Brick in, OUTPUT_MEMORY output, Brick out, int3 start, int3 extent, int3 tile,
    Sampling sampling FIELD_PARAMETERS) {
    const int3 first = start + (int3)((int)get_global_id(0), (int)get_global_id(1), (int)get_global_id(2) * COLUMN);
    const int3 end = start + extent;
    if (first.x >= end.x || first.y >= end.y) return;
    const Point to_next = way_for(&sampling, 0, 0, 1);
    Point next = point_for(&sampling, first.x, first.y, first.z);
    const int3 to = (int3)(index_within(&out, 0, first.x), index_within(&out, 1, first.y), index_within(&out, 2, first.z));

#if !defined(DISPLACED) && defined(LINEAR)
    const Interior interior = interior_of(&in, &sampling, 2, COLUMN);
    if (first.z + COLUMN <= end.z && holds(&interior, &sampling, first.x, first.y, first.z)) {
#ifdef BY_SAMPLER
        return sample_interior(input, &in, sampling, vload3(0, sampling.span), first, output, &out, to);
#endif
        // With the spans as constants, a turn about an axis reads four voxels and not eight.
        const int spans = sampling.span[0] * 100 + sampling.span[1] * 10 + sampling.span[2];
        if (spans == 111) return sample_interior(input, &in, sampling, (int3)(1, 1, 1), first, output, &out, to);
        if (spans == 110) return sample_interior(input, &in, sampling, (int3)(1, 1, 0), first, output, &out, to);
        if (spans == 101) return sample_interior(input, &in, sampling, (int3)(1, 0, 1), first, output, &out, to);
        if (spans == 11) return sample_interior(input, &in, sampling, (int3)(0, 1, 1), first, output, &out, to);
    }
#endif
    for (int z = first.z; z < lesser(first.z + COLUMN, end.z); ++z) {
        Point point = next;
        next = moved(next, to_next);
#ifdef DISPLACED
        point = moved(point, displacement_of(&sampling, read_field(field_x, &brick_x, first.x, first.y, z),
                                             read_field(field_y, &brick_y, first.x, first.y, z),
                                             read_field(field_z, &brick_z, first.x, first.y, z)));
#endif
        write_output(output, &out, to.x, to.y, to.z + z - first.z,
                     is_inside(&sampling, point) ? finish(interpolate(input, &in, &sampling, point)) : fill_of(&sampling));
    }
}

#endif
