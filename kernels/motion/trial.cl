// What both measures of a match share: the points of a fixed frame in a moving one, the derivatives by a twist of three
// shifts and three turns, and sums in a fixed order.
//
// The derivatives are those of the fixed frame, whose noise does not depend on the matrix. Those of the moving frame
// would pull towards half-way points, where interpolation averages most noise away.
#pragma once
#include <motion/frames.cl>

// A work-group sums TILES_OF_A_GROUP tiles in their order, and the host sums the groups.
#ifdef CPU_SCHEDULE
#define ITEMS_OF_A_GROUP 1
#else
#define ITEMS_OF_A_GROUP TILES_OF_A_GROUP
#endif
#define TILES_OF_AN_ITEM (TILES_OF_A_GROUP / ITEMS_OF_A_GROUP)

typedef struct {
    Frames frames;
    int first[3];  // the box of the fixed voxels that are compared
    int end[3];
    int tile[3];
    int tiles[3];
    float centre[3];       // of rotations, as an index
    float to_space[9];     // from the way between two indices to one in space
    float to_gradient[9];  // likewise for differences along the index axes
} Level;

typedef struct {
    float matrix[12];  // from an index of the fixed frame to one of the moving frame
    int fixed;         // slots
    int moving;
    float fixed_floor;  // variances that are added to each tile's, so that faint tiles count for little
    float moving_floor;
} Trial;

// What is summed over tiles, as in `Match` on the host.
enum {
    VOXELS,
    SCORE,
    INVERTED_SCORE,
    SQUARED_SCORE,
    COVARIANCE,
    FIXED_VARIANCE,
    MOVING_VARIANCE,
    SLOPE,
    CURVATURE = SLOPE + 6,
    SUMS = CURVATURE + 21
};

// The place in a lower triangle.
#define PAIR(i, j) ((i) * ((i) + 1) / 2 + (j))

INLINE float sum_of_lanes(Floats value) {
#if LANES == 16
    const float4 four = (value.lo.lo + value.lo.hi) + (value.hi.lo + value.hi.hi);
#elif LANES == 8
    const float4 four = value.lo + value.hi;
#elif LANES == 4
    const float4 four = value;
#else
    const float4 four = (float4)(value, 0.0f, 0.0f, 0.0f);
#endif
    return (four.x + four.z) + (four.y + four.w);
}

INLINE Floats gather(global const float* from, Ints place) {
    Floats values;
#pragma unroll
    for (int lane = 0; lane < LANES; ++lane) ((float*)&values)[lane] = from[((int*)&place)[lane]];
    return values;
}

INLINE Floats between(Floats low, Floats high, Floats part) {
    return fma(high - low, part, low);
}

// Lanes that lie outside the frame get any value.
INLINE Floats sample_at(global const float* frame, const Frames* frames, const Floats* point, Floats lanes) {
    Floats part[3];
    Ints whole[3];
    int next[3];
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        const int side = frames->side[axis];
        whole[axis] = to_ints(held_within(point[axis], 0.0f, (float)greater(side - 2, 0)));
        part[axis] = point[axis] - to_floats(whole[axis]);
        next[axis] = side > 1 ? pitch_along(frames, axis) : 0;
    }
    const Ints row = whole[1] * next[1] + whole[2] * next[2];
    Floats lines[4];
#if LANES > 1
    // Under a small rotation the lanes mostly fall on neighbours in one row, which spares gathering them.
    const int x = (int)(point[0].s0 + (float)LANES) - LANES;
    const Floats along = point[0] - ((float)x + lanes);
    const float last = ((const float*)&along)[LANES - 1];
    if (point[0].s0 > -(float)LANES && x < frames->side[0] && last >= 0.0f && last <= 1.0f &&
        row.s0 == ((const int*)&row)[LANES - 1] && whole[2].s0 == ((const int*)&whole[2])[LANES - 1]) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            global const float* from = frame + row.s0 + x + i % 2 * next[1] + i / 2 * next[2];
            lines[i] = between(load_Floats(from), load_Floats(from + next[0]), along);
        }
        return between(between(lines[0], lines[1], part[1]), between(lines[2], lines[3], part[1]), part[2]);
    }
#endif
    const Ints place = row + whole[0];
    for (int i = 0; i < (next[2] != 0 ? 4 : 2); ++i) {
        global const float* from = frame + i % 2 * next[1] + i / 2 * next[2];
        lines[i] = between(gather(from, place), gather(from + next[0], place), part[0]);
    }
    const Floats below = between(lines[0], lines[1], part[1]);
    return next[2] != 0 ? between(below, between(lines[2], lines[3], part[1]), part[2]) : below;
}

INLINE Floats times_row(const float* row, Floats x, Floats y, Floats z) {
    return fma((Floats)row[0], x, fma((Floats)row[1], y, row[2] * z));
}

// How the fixed value changes with each part of a twist.
//
// Linear interpolation blurs the moving value, and holds its fine detail back by up to a hundredth of a voxel. Both would
// pass for motion, so `value` gets the same two errors: the second and third terms of their Taylor series.
INLINE void twist_terms(global const float* at, const Level* level, Floats x, int y, int z, const Floats* point,
                        Floats* value, Floats* terms) {
    const Floats middle = load_Floats(at);
    Floats differences[3];
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        const int next = level->first[axis] > 0 ? pitch_along(&level->frames, axis) : 0;
        const Floats before = load_Floats(at - next);
        const Floats after = load_Floats(at + next);
        const Floats part = point[axis] - to_floats(to_ints(point[axis]));
        differences[axis] = after - before;
        
        const Floats position = axis == 0 ? x : (Floats)(float)(axis == 1 ? y : z);
        const Ints has_room = (position >= 2.0f) & (position < (float)(level->frames.side[axis] - 2));
        const int further = axis == 0 || *(const int*)&has_room != 0 ? 2 * next : 0;
        const Floats second = (after - middle) + (before - middle);
        const Floats third = 0.5f * (load_Floats(at + further) - load_Floats(at - further)) - differences[axis];
        *value += part * (1.0f - part) * (0.5f * second + (has_room ? (1.0f - 2.0f * part) * (1.0f / 6.0f) * third : (Floats)0.0f));
    }
    Floats arm[3];
#pragma unroll
    for (int i = 0; i < 3; ++i) {
        terms[i] = times_row(level->to_gradient + 3 * i, differences[0], differences[1], differences[2]);
        arm[i] = times_row(level->to_space + 3 * i, x - level->centre[0], (Floats)((float)y - level->centre[1]),
                           (Floats)((float)z - level->centre[2]));
    }
#pragma unroll
    for (int i = 0; i < 3; ++i) terms[3 + i] = arm[(i + 1) % 3] * terms[(i + 2) % 3] - arm[(i + 2) % 3] * terms[(i + 1) % 3];
}

INLINE float moved_along(const Trial* trial, int axis, float x, float y, float z) {
    const float* row = trial->matrix + 4 * axis;
    return fma(row[0], x, fma(row[1], y, fma(row[2], z, row[3])));
}

// Finds the point of a fixed voxel, and its weight. That falls to zero as the point nears the moving frame's edge, so
// that sums have no jumps. `mask` is the slot of the fixed voxels' own weights, or negative.
INLINE Floats weight_of(global const float* values, const Level* level, const Trial* trial, int mask, Floats xs, int x, int y,
                        int z, Floats* point) {
    Floats weight = held_within((float)level->end[0] - xs, 0.0f, 1.0f);
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        point[axis] = fma((Floats)trial->matrix[4 * axis], xs, (Floats)moved_along(trial, axis, 0.0f, (float)y, (float)z));
        weight *= held_within(point[axis] - (float)(level->first[axis] - 1), 0.0f, 1.0f) *
                  held_within((float)level->end[axis] - point[axis], 0.0f, 1.0f);
    }
    if (mask >= 0) weight *= held_within(2.0f * load_Floats(values + row_at(&level->frames, mask, y, z) + x) - 1.0f, 0.0f, 1.0f);
    return weight;
}

// False if there is no tile of that number. Tiles are whole vectors wide, but for the last of a row.
INLINE bool find_tile(const Level* level, int number, int3* first, int3* end) {
    const int3 tile = vload3(0, level->tile);
    const int3 place = (int3)(number % level->tiles[0], number / level->tiles[0] % level->tiles[1],
                              number / (level->tiles[0] * level->tiles[1]));
    *first = vload3(0, level->first) + place * tile;
    *end = min(*first + tile, vload3(0, level->end));
    return place.z < level->tiles[2];
}

INLINE void add_up_group(const float* sums, local float* shared_sums, global float* results) {
    const int own = (int)get_local_id(0);
    for (int i = 0; i < SUMS; ++i) shared_sums[own * SUMS + i] = sums[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = own; i < SUMS; i += ITEMS_OF_A_GROUP) {
        float sum = 0.0f;
        for (int item = 0; item < ITEMS_OF_A_GROUP; ++item) sum += shared_sums[item * SUMS + i];
        results[(get_global_id(1) * get_num_groups(0) + get_group_id(0)) * SUMS + i] = sum;
    }
}
