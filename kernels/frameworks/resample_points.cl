// Where each output voxel samples the input.
//
// Coordinates are in the input's voxels, in fixed point with 32 bits of fraction. Their sums are exact, so a
// point is the same however it was reached, and as precise at the far end of a volume as at its origin.
#pragma once
#include <frameworks/resample_lanes.cl>

typedef struct {
    long origin[3];
    long step[3][3];      // along an input axis, for one voxel along an output axis
    float per_unit[3][3];  // voxels along an input axis, for one unit of a displacement's component
    int side[3];           // of the input
    int span[3];           // 0 along an axis on which nothing lies between voxels, else 1
    int fill;              // the bits of an Output
} Sampling;

typedef struct {
    Ints whole;
    Uints part;
    // Known to lie between two voxels of the brick, which spares the work of bounding it.
    bool is_interior;
} Coordinate;

typedef struct {
    Coordinate axis[3];
} Point;

INLINE Output fill_of(const Sampling* sampling) {
#if OUTPUT_FLOAT
    return as_float(sampling->fill);
#else
    return (Output)sampling->fill;
#endif
}

// The way that the point goes for so many output voxels. Unsigned, because a tile's overhang may overflow.
INLINE ulong way_along(const Sampling* sampling, int axis, int x, int y, int z) {
    return (ulong)sampling->step[axis][0] * (ulong)x + (ulong)sampling->step[axis][1] * (ulong)y +
           (ulong)sampling->step[axis][2] * (ulong)z;
}

INLINE Coordinate coordinate_of(ulong fixed) {
    Coordinate coordinate;
    coordinate.whole = (Ints)((int)(fixed >> 32));
    coordinate.part = (Uints)((uint)fixed);
    coordinate.is_interior = false;
    return coordinate;
}

INLINE Point way_for(const Sampling* sampling, int x, int y, int z) {
    Point way;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) way.axis[axis] = coordinate_of(way_along(sampling, axis, x, y, z));
    return way;
}

INLINE Point point_for(const Sampling* sampling, int x, int y, int z) {
    Point point;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis)
        point.axis[axis] = coordinate_of((ulong)sampling->origin[axis] + way_along(sampling, axis, x, y, z));
    return point;
}

INLINE Point moved(Point point, Point way) {
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        const Coordinate add = way.axis[axis];
        const Uints part = point.axis[axis].part + add.part;
        const Uints whole = CONVERT_LANES(point.axis[axis].whole, uint) + CONVERT_LANES(add.whole, uint);
        point.axis[axis].whole = CONVERT_LANES(part < add.part ? whole + 1u : whole, int);
        point.axis[axis].part = part;
    }
    return point;
}

#ifdef IN_VECTORS
// From the first lane's point to each lane's.
INLINE Point way_to_lanes(const Sampling* sampling) {
    Point way;
    for (int axis = 0; axis < 3; ++axis) {
        for (int lane = 0; lane < LANES; ++lane) {
            const ulong fixed = way_along(sampling, axis, lane, 0, 0);
            ((int*)&way.axis[axis].whole)[lane] = (int)(fixed >> 32);
            ((uint*)&way.axis[axis].part)[lane] = (uint)fixed;
        }
    }
    return way;
}
#endif

// The way for a displacement field's vector.
INLINE Point displacement_of(const Sampling* sampling, Floats x, Floats y, Floats z) {
    Point way;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        const Floats voxels =
            sampling->per_unit[axis][0] * x + sampling->per_unit[axis][1] * y + sampling->per_unit[axis][2] * z;
        const Ints truncated = CONVERT_LANES(voxels, int);
        const Ints rest = CONVERT_LANES((voxels - CONVERT_LANES(truncated, float)) * 0x1p30f, int);
        way.axis[axis].whole = truncated + (rest >> 30);
        way.axis[axis].part = CONVERT_LANES(rest, uint) << 2;
    }
    return way;
}

// Half-way points go up.
INLINE Ints nearest_position(Coordinate coordinate) {
    return CONVERT_LANES(CONVERT_LANES(coordinate.whole, uint) + (coordinate.part >> 31), int);
}

INLINE Ints is_inside_along(const Sampling* sampling, int axis, Coordinate coordinate) {
    return CONVERT_LANES(nearest_position(coordinate), uint) < (uint)sampling->side[axis];
}

INLINE Ints is_inside(const Sampling* sampling, Point point) {
    return is_inside_along(sampling, 0, point.axis[0]) & is_inside_along(sampling, 1, point.axis[1]) &
           is_inside_along(sampling, 2, point.axis[2]);
}

INLINE Floats fraction_of(Coordinate coordinate) {
    return CONVERT_LANES(CONVERT_LANES(coordinate.part >> 8, int), float) * 0x1p-24f;
}

// For a position within the volume. One that the stage did not ask for gives an index that is still `span`
// short of the brick's end.
INLINE Ints index_in_brick(const Brick* brick, int axis, Ints position, int span) {
    Ints index = position - brick->origin[axis];
    index = index < 0 ? index + brick->volume_extent[axis] : index;
    const int last = brick->extent[axis] - 1 - span;
    return index < last ? index : (Ints)last;
}

INLINE Ints nearest_index(const Brick* brick, const Sampling* sampling, int axis, Coordinate coordinate) {
    if (coordinate.is_interior) return nearest_position(coordinate) - brick->origin[axis];
    return index_in_brick(brick, axis, clamp_lanes(nearest_position(coordinate), 0, sampling->side[axis] - 1), 0);
}

// The two voxels of an axis that a coordinate lies between.
typedef struct {
    Ints index;     // of the lower one
    Floats weight;  // of the upper one
} Interval;

// Beyond the outermost centres, the outermost voxel has all the weight.
INLINE Interval interval_of(const Brick* brick, const Sampling* sampling, int axis, Coordinate coordinate) {
    Interval interval = {coordinate.whole - brick->origin[axis], fraction_of(coordinate)};
    if (coordinate.is_interior) return interval;
    const int last = sampling->side[axis] - 1 - sampling->span[axis];
    interval.index = index_in_brick(brick, axis, clamp_lanes(coordinate.whole, 0, last), sampling->span[axis]);
    interval.weight = coordinate.whole > last ? (Floats)1.0f : interval.weight;
    interval.weight = coordinate.whole < 0 ? (Floats)0.0f : interval.weight;
    return interval;
}
