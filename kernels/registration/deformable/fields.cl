// How the deformable solver's field comes onto a level, and how it and its inverse leave the last one.
#pragma once
#include <registration/deformable/grid.cl>

// A field at a point, and its derivatives along each axis.
typedef struct {
    Triple value, along_x, along_y, along_z;
} FieldSample;

INLINE FieldSample field_at(global const float* field, const Level* level, Triple point) {
    const Cell cell = cell_at(point, level->extent, 3 * level->pitch);
    Sample of[3];
#pragma nounroll
    for (int c = 0; c < 3; ++c) of[c] = sample_in(field + MARGIN + c * level->pitch, &cell);
    return (FieldSample){{of[0].value, of[1].value, of[2].value},
                         {of[0].slope.x, of[1].slope.x, of[2].slope.x},
                         {of[0].slope.y, of[1].slope.y, of[2].slope.y},
                         {of[0].slope.z, of[1].slope.z, of[2].slope.z}};
}

// Where the voxels of one grid lie in a volume that has the same axes in another order.
typedef struct {
    int first;
    int steps[3];
} Strides;

INLINE Ints columns_within(const Level* level, Place at) {
    const Ints last = level->extent[0] - 1;
    return columns_of(at) < last ? columns_of(at) : last;
}

INLINE Ints strided(const Strides* strides, const Level* level, Place at) {
    return columns_within(level, at) * strides->steps[0] +
           (strides->first + at.y * strides->steps[1] + at.z * strides->steps[2]);
}

// Lays out a level's fixed scan, and carries over the field of the level before, if that has any voxels.
GROUP_KERNEL void enter_level(Level level, Strides strides, global const float* scan, global const uchar* mask,
                              int has_mask, Level before, Matrix to_before, global const float* field_before,
                              global float* fixed, global uchar* fixed_mask, global float* field) {
    FOR_OWN_VECTORS(at, &level) {
        const Ints offsets = strided(&strides, &level, at);
        const Ints inside = has_mask ? gathered_bytes(mask, offsets) : (Ints)1;
        store_Floats(gathered(scan, offsets), fixed + offset_in(&level, at, 1));
        store_Uchars(CONVERT(inside, Uchars, uchar, LANES), fixed_mask + offset_in(&level, at, 1));
        Triple moved = triple(0.0f, 0.0f, 0.0f);
        if (before.extent[0] > 0) {
            moved = field_at(field_before, &before, mapped(&to_before, position_of(at))).value;
            moved = (Triple){moved.x * (1 / to_before.rows[0][0]), moved.y * (1 / to_before.rows[1][1]),
                             moved.z * (1 / to_before.rows[2][2])};
        }
        store_triple(moved, field, &level, at);
    }
}

// The lanes that lie within a packed row of `grid`.
INLINE void store_packed(Floats value, global float* to, const Level* grid, Place at) {
    if (at.x + LANES <= grid->extent[0]) return store_Floats(value, to);
    const Lanes lanes = {value};
#pragma nounroll
    for (int i = 0; i < grid->extent[0] - at.x; ++i) to[i] = lanes.each_float[i];
}

INLINE int packed_offset(const Level* grid, Place at, int components) {
    return (at.z * grid->extent[1] + at.y) * components * grid->extent[0] + at.x;
}

INLINE void store_packed_triple(Triple value, global float* to, const Level* grid, Place at) {
    to += packed_offset(grid, at, 3);
    store_packed(value.x, to, grid, at);
    store_packed(value.y, to + grid->extent[0], grid, at);
    store_packed(value.z, to + 2 * grid->extent[0], grid, at);
}

INLINE Triple gathered_triple(global const float* field, int pitch, Ints offsets) {
    return triple(gathered(field, offsets), gathered(field + pitch, offsets), gathered(field + 2 * pitch, offsets));
}

// In millimetres: what the linear part does at the voxel, and what `moved` adds.
INLINE Triple whole_displacement(Triple moved, const Matrix* linear, const Matrix* to_world, Place at) {
    return plus(mapped(linear, position_of(at)), mapped(to_world, moved));
}

// The results on the fixed scan's own grid. The strides are those of the last level's scalars.
GROUP_KERNEL void leave_level(Level grid, Strides strides, int pitch, Matrix linear, Matrix to_world,
                              global const float* field, global const float* warped, global const uchar* measured,
                              global float* whole_field, global float* packed_warped, global uchar* packed_measured) {
    Strides of_field = strides;
    for (int axis = 0; axis < 3; ++axis) of_field.steps[axis] *= strides.steps[axis] == 1 ? 1 : 3;
    FOR_OWN_VECTORS(at, &grid) {
        const Triple moved = gathered_triple(field, pitch, strided(&of_field, &grid, at));
        store_packed_triple(whole_displacement(moved, &linear, &to_world, at), whole_field, &grid, at);
        const Lanes from = {.ints = strided(&strides, &grid, at)};
        const int first = packed_offset(&grid, at, 1);
#pragma nounroll
        for (int i = 0; i < lesser(LANES, grid.extent[0] - at.x); ++i) {
            packed_warped[first + i] = warped[from.each_int[i]];
            packed_measured[first + i] = measured[from.each_int[i]];
        }
    }
}

// Beyond the border a field is constant.
INLINE Triple slope_within(Triple slope, Floats position, int side) {
    return chosen(position >= 0.0f & position <= (float)(side - 1), slope, triple(0.0f, 0.0f, 0.0f));
}

#define INVERSE_ROUNDS 64
#define INVERSE_TOLERANCE 1e-3f  // voxels

// For each voxel of the moving grid, Newton's method finds the point that the field takes there. Each miss that is
// no smaller than the last halves the next step.
GROUP_KERNEL void invert_field(Level grid, Level level, Matrix to_level, global const float* field,
                               global float* exact) {
    FOR_OWN_VECTORS(at, &grid) {
        const Triple goal = mapped(&to_level, position_of(at));
        Triple moved = triple(0.0f, 0.0f, 0.0f), best = moved;
        Floats least_miss = INFINITY, last_miss = INFINITY, stride = 1.0f;
#pragma nounroll
        for (int round = 0; round < INVERSE_ROUNDS; ++round) {
            const Triple point = plus(goal, moved);
            const FieldSample sample = field_at(field, &level, point);
            const Triple error = plus(moved, sample.value);
            const Floats miss = inner(error, error);
            best = chosen(miss < least_miss, moved, best);
            least_miss = least(least_miss, miss);
            if (!any_lane(least_miss > INVERSE_TOLERANCE * INVERSE_TOLERANCE)) break;
            stride = miss < last_miss ? least(stride * 1.25f, 1.0f) : most(stride * 0.5f, 0.1f);
            last_miss = miss;

            Triple x = slope_within(sample.along_x, point.x, level.extent[0]);
            Triple y = slope_within(sample.along_y, point.y, level.extent[1]);
            Triple z = slope_within(sample.along_z, point.z, level.extent[2]);
            x.x += 1.0f, y.y += 1.0f, z.z += 1.0f;
            const Triple yz = crossed(y, z);
            const Triple solved = {inner(error, yz), inner(error, crossed(z, x)), inner(error, crossed(x, y))};
            const Triple newton = times(solved, 1.0f / most(inner(x, yz), 0.01f));
            // The derivatives hold for about a voxel. From further away, the error itself is the better guess.
            const Floats length = magnitude(newton.x) + magnitude(newton.y) + magnitude(newton.z);
            const Triple step = chosen(miss > 1.0f & (Ints)round < 4, error, times(newton, 2.0f / most(length, 2.0f)));
            moved = plus_times(moved, step, -stride);
        }
        store_packed_triple(best, exact, &grid, at);
    }
}

#define ALLOWED_MISS 0.08f  // voxels

// The exact inverse is right at its voxels, and between them it errs to one side, as any chord of a curve does. This
// shares that error out: each voxel moves against the curvature, as far as the allowed miss lets it.
// A voxel in view that misses its goal even without that sets `has_failed`.
GROUP_KERNEL void balance_inverse(Level grid, Level level, Matrix to_level, Matrix to_grid, Matrix linear,
                                  Matrix to_world, global const float* field, global const float* exact,
                                  global float* inverse, global uint* has_failed) {
    const int width = grid.extent[0];
    const Strides strides = {0, {1, 3 * width, 3 * width * grid.extent[1]}};
    FOR_OWN_VECTORS(at, &grid) {
        const Ints offsets = strided(&strides, &grid, at);
        const Triple own = gathered_triple(exact, width, offsets);
        Triple shift = triple(0.0f, 0.0f, 0.0f);
#pragma nounroll
        for (int side = 0; side < 6; ++side) {
            const int axis = side / 2;
            const Ints index = axis == 0 ? columns_of(at) : (Ints)(axis == 1 ? at.y : at.z);
            const Ints step = index > 0 & index < grid.extent[axis] - 1 ? (Ints)strides.steps[axis] : (Ints)0;
            const Triple other = gathered_triple(exact, width, side % 2 ? offsets + step : offsets - step);
            shift = plus_times(shift, minus(own, other), 1.0f / 8);
        }
        const Triple goal = mapped(&to_level, position_of(at));
        Triple moved;
        Ints misses;
#pragma nounroll
        for (int round = 0; round < 4; ++round) {
            moved = plus(own, shift);
            const Triple error = plus(moved, field_at(field, &level, plus(goal, moved)).value);
            const Triple on_grid = mapped(&to_grid, error);
            const Floats miss = most(inner(error, error), inner(on_grid, on_grid)) / (ALLOWED_MISS * ALLOWED_MISS);
            misses = miss > 1.0f & columns_of(at) < width;
            if (!any_lane(misses)) break;
            shift = times(shift, misses ? (round < 2 ? 0.95f : 0.0f) / sqrt(miss) : (Floats)1.0f);
        }
        if (any_lane(misses & is_in_view(plus(goal, moved), level.extent))) atomic_or(has_failed, 1);
        store_packed_triple(whole_displacement(moved, &linear, &to_world, at), inverse, &grid, at);
    }
}
