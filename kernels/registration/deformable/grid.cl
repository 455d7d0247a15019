// The grid of one level of the deformable solver, and the volumes on it.
//
// Rows are padded to whole vectors. A row of a field is a row of each of its three components in turn, which are
// displacements in the level's own voxels. The first row comes after a margin, so every vector has neighbours.
#pragma once
#include <registration/lanes.cl>

#define MARGIN 16

DEFINE_VECTOR(Uchars, uchar, LANES)

typedef struct {
    int extent[3];
    int pitch;
    int tile[3];  // what one work-group takes
    int first_layer;
} Level;

// From positions on one grid to those on another, or to displacements.
typedef struct {
    float rows[3][4];
} Matrix;

typedef struct {
    Floats x, y, z;
} Triple;

INLINE Triple triple(Floats x, Floats y, Floats z) {
    return (Triple){x, y, z};
}

// The first voxel of a vector.
typedef struct {
    int x, y, z;
} Place;

typedef union {
    Floats floats;
    Ints ints;
    float each_float[LANES];
    int each_int[LANES];
} Lanes;

#ifdef CPU_SCHEDULE
#define GROUP_KERNEL KERNEL(1, 1, 1)
#else
#define GROUP_KERNEL KERNEL(32, GROUP_ROWS, 1)
#endif

INLINE Place tile_start(const Level* level) {
    return (Place){get_group_id(0) * level->tile[0], get_group_id(1) * level->tile[1],
                   (level->first_layer + get_group_id(2)) * level->tile[2]};
}

INLINE Place tile_end(const Level* level) {
    const Place start = tile_start(level);
    return (Place){lesser(start.x + level->tile[0], level->extent[0]),
                   lesser(start.y + level->tile[1], level->extent[1]),
                   lesser(start.z + level->tile[2], level->extent[2])};
}

// The vectors that this work-item takes.
#ifdef CPU_SCHEDULE
#define FOR_OWN_VECTORS(at, level)                                                                 \
    for (Place start = tile_start(level), end = tile_end(level), at = start; at.z < end.z; ++at.z) \
        for (at.y = start.y; at.y < end.y; ++at.y)                                                 \
            for (at.x = start.x; at.x < end.x; at.x += LANES)
#else
#define FOR_OWN_VECTORS(at, level)                                              \
    const Place at = {get_global_id(0), get_global_id(1), tile_start(level).z}; \
    if (at.x < (level)->extent[0] && at.y < (level)->extent[1])
#endif

// The host sees to it that offsets fit.
INLINE int offset_in(const Level* level, Place at, int components) {
    return MARGIN + (at.z * level->extent[1] + at.y) * components * level->pitch + at.x;
}

INLINE int held_to_axis(const Level* level, int axis, int index) {
    return lesser(greater(index, 0), level->extent[axis] - 1);
}

INLINE Ints columns_of(Place at) {
    Lanes lanes;
#pragma unroll
    for (int i = 0; i < LANES; ++i) lanes.each_int[i] = i;
    return lanes.ints + at.x;
}

INLINE Triple position_of(Place at) {
    return triple(to_floats(columns_of(at)), (float)at.y, (float)at.z);
}

INLINE bool any_lane(Ints condition) {
    const Lanes lanes = {.ints = condition};
    int found = 0;
#pragma unroll
    for (int i = 0; i < LANES; ++i) found |= lanes.each_int[i];
    return found != 0;
}

#ifdef CLANG_VECTORS
// POCL's own fma splits a wide vector, and this one does not.
INLINE Floats fused(Floats a, Floats b, Floats c) {
#pragma OPENCL FP_CONTRACT ON
    return a * b + c;
}
#else
#define fused(a, b, c) fma((Floats)(a), (Floats)(b), (Floats)(c))
#endif

INLINE Floats least(Floats a, Floats b) {
    return a < b ? a : b;
}

INLINE Floats most(Floats a, Floats b) {
    return a > b ? a : b;
}

INLINE Floats magnitude(Floats a) {
    return most(a, -a);
}

INLINE Floats between(Floats a, Floats b, Floats share) {
    return fused(b - a, share, a);
}

INLINE Triple plus(Triple a, Triple b) {
    return (Triple){a.x + b.x, a.y + b.y, a.z + b.z};
}

INLINE Triple minus(Triple a, Triple b) {
    return (Triple){a.x - b.x, a.y - b.y, a.z - b.z};
}

INLINE Triple times(Triple a, Floats factor) {
    return (Triple){a.x * factor, a.y * factor, a.z * factor};
}

INLINE Triple plus_times(Triple sum, Triple a, Floats factor) {
    return (Triple){fused(a.x, factor, sum.x), fused(a.y, factor, sum.y), fused(a.z, factor, sum.z)};
}

INLINE Triple chosen(Ints condition, Triple a, Triple b) {
    return (Triple){condition ? a.x : b.x, condition ? a.y : b.y, condition ? a.z : b.z};
}

INLINE Floats inner(Triple a, Triple b) {
    return fused(a.x, b.x, fused(a.y, b.y, a.z * b.z));
}

INLINE Triple crossed(Triple a, Triple b) {
    return (Triple){fused(a.y, b.z, -a.z * b.y), fused(a.z, b.x, -a.x * b.z), fused(a.x, b.y, -a.y * b.x)};
}

INLINE Floats mapped_along(const Matrix* matrix, int axis, Triple point) {
    return fused(point.x, matrix->rows[axis][0],
                 fused(point.y, matrix->rows[axis][1], fused(point.z, matrix->rows[axis][2], matrix->rows[axis][3])));
}

INLINE Triple mapped(const Matrix* matrix, Triple point) {
    return (Triple){mapped_along(matrix, 0, point), mapped_along(matrix, 1, point), mapped_along(matrix, 2, point)};
}

INLINE Triple load_triple(global const float* field, const Level* level, Place at) {
    global const float* first = field + offset_in(level, at, 3);
    return (Triple){load_Floats(first), load_Floats(first + level->pitch), load_Floats(first + 2 * level->pitch)};
}

INLINE void store_triple(Triple value, global float* field, const Level* level, Place at) {
    global float* first = field + offset_in(level, at, 3);
    store_Floats(value.x, first);
    store_Floats(value.y, first + level->pitch);
    store_Floats(value.z, first + 2 * level->pitch);
}

// One voxel on from `at`, forwards or backwards. Along y and z it stops at the border.
INLINE Place beside(const Level* level, Place at, int axis, int way) {
    return (Place){axis == 0 ? at.x + way : at.x, axis == 1 ? held_to_axis(level, 1, at.y + way) : at.y,
                   axis == 2 ? held_to_axis(level, 2, at.z + way) : at.z};
}

// The lanes for which `beside` passes the border along x.
INLINE Ints ends_row(const Level* level, Place at, int way) {
    return way < 0 ? columns_of(at) == 0 : columns_of(at) >= level->extent[0] - 1;
}

INLINE Ints is_in_view(Triple point, const int* extent) {
    return point.x >= -0.5f & point.x <= extent[0] - 0.5f & point.y >= -0.5f & point.y <= extent[1] - 0.5f &
           point.z >= -0.5f & point.z <= extent[2] - 0.5f;
}

INLINE Floats gathered(global const float* values, Ints offsets) {
    const Lanes from = {.ints = offsets};
    Lanes to;
#pragma unroll
    for (int i = 0; i < LANES; ++i) to.each_float[i] = values[from.each_int[i]];
    return to.floats;
}

INLINE Ints gathered_bytes(global const uchar* values, Ints offsets) {
    const Lanes from = {.ints = offsets};
    Lanes to;
#pragma unroll
    for (int i = 0; i < LANES; ++i) to.each_int[i] = values[from.each_int[i]];
    return to.ints;
}

// Where a position lies along one axis: `share` of the way from voxel `first` to the next.
typedef struct {
    Ints first;
    Floats share;
} Gap;

INLINE Gap gap_at(Floats position, int side) {
    position = held_within(position, 0.0f, side - 1);
    const Ints first = to_ints(least(position, (float)greater(side - 2, 0)));
    return (Gap){first, position - to_floats(first)};
}

// The values at some offsets, and those that follow them in memory.
typedef struct {
    Floats first, second;
} Pair;

INLINE Pair gathered_pair(global const float* values, Ints offsets) {
#ifdef CLANG_VECTORS
    // One load for both halves the work, which a processor's own gather does not.
    typedef ulong Loose __attribute__((aligned(4), may_alias));
    typedef ulong Packed __attribute__((ext_vector_type(LANES)));
    typedef float Unpacked __attribute__((ext_vector_type(2 * LANES)));
    Packed pairs;
#pragma unroll
    for (int i = 0; i < LANES; ++i) pairs[i] = *(global const Loose*)(values + (uint)offsets[i]);
    const Unpacked both = __builtin_astype(pairs, Unpacked);
    return (Pair){both.even, both.odd};
#else
    return (Pair){gathered(values, offsets), gathered(values + 1, offsets)};
#endif
}

// The cell of a volume around a point. Beyond the border, the volume keeps its last values.
typedef struct {
    Ints corner;
    int row, slice;  // the steps to the other corners, or 0 along a flat axis
    Triple share;
} Cell;

// Rows must be at least two voxels long.
INLINE Cell cell_at(Triple point, const int* extent, int row_pitch) {
    const Gap x = gap_at(point.x, extent[0]), y = gap_at(point.y, extent[1]), z = gap_at(point.z, extent[2]);
    return (Cell){(z.first * extent[1] + y.first) * row_pitch + x.first,
                  extent[1] > 1 ? row_pitch : 0,
                  extent[2] > 1 ? row_pitch * extent[1] : 0,
                  {x.share, y.share, z.share}};
}

// A trilinear value, and how it changes along each axis.
typedef struct {
    Floats value;
    Triple slope;
} Sample;

INLINE Sample sample_in(global const float* values, const Cell* cell) {
    Floats along[4], rise[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        const Pair pair = gathered_pair(values + (i & 1) * cell->row + (i >> 1) * cell->slice, cell->corner);
        rise[i] = pair.second - pair.first;
        along[i] = fused(rise[i], cell->share.x, pair.first);
    }
    const Floats y = cell->share.y, z = cell->share.z;
    const Floats near = between(along[0], along[1], y), far = between(along[2], along[3], y);
    return (Sample){between(near, far, z),
                    {between(between(rise[0], rise[1], y), between(rise[2], rise[3], y), z),
                     between(along[1] - along[0], along[3] - along[2], z), far - near}};
}
