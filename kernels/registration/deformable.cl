// One iteration of the deformable solver, in four passes. docs/registration.md has the method.
#include <registration/deformable/grid.cl>

#define CORRELATE 0  // sums over windows of both scans -> how each window's correlation depends on its voxels
#define PULL 1       // those, summed over the windows that hold a voxel -> the force on it
#define STEP 2       // the smoothed force -> the field after that step
#define SETTLE 3     // the smoothed field -> the moving scan, seen through it

#define channels_of(pass) ((pass) == CORRELATE ? 6 : 3)
#define radius_of(pass) ((pass) == SETTLE ? 1 : 2)
#define MOST_CHANNELS 6
#define MOST_RADIUS 2

typedef struct {
    Floats of[MOST_CHANNELS];
} Channels;

// The weights of a symmetric filter, from its centre outwards.
typedef struct {
    float along[3][MOST_RADIUS + 1];
} Taps;

typedef struct {
    float mobility[3];   // from a force to a step in voxels, which need not be cubes
    float longest_step;  // 0 to look for tight places, and only relax those
    float stiffness;
    float window_rate;
    float pair_rate;
    float gradient_noise;  // the squared gradient under which a pair of values pulls less
} Forces;

// Where the moving scan lies.
typedef struct {
    Matrix to_moving;
    int extent[3];
    int has_mask;
} View;

#ifdef SAMPLES_TEXTURE
#define Moving read_only image3d_t
#else
#define Moving global const float*
#endif

typedef struct {
    Level level;
    Taps taps;
    Forces forces;
    View view;
    global const float* fixed;
    global const uchar* fixed_mask;
    global const uchar* moving_mask;
    global float* warped;
    global uchar* measured;  // 1 where the voxel is in view and within both masks
    global float* field;
    global const float* from;
    global float* to;
    global float* pressure;  // how much each voxel has grown, which pushes it back
    global uint* is_tight;
} Work;

INLINE Channels terms_at(int pass, const Work* work, Place at) {
    if (pass != CORRELATE) {
        const Triple value = load_triple(work->from, &work->level, at);
        return (Channels){{value.x, value.y, value.z}};
    }
    const int offset = offset_in(&work->level, at, 1);
    const Floats weight = to_floats(load_Uchars(work->measured + offset));
    const Floats f = load_Floats(work->fixed + offset) * weight, m = load_Floats(work->warped + offset) * weight;
    return (Channels){{weight, f, m, f * f, m * m, f * m}};
}

// Windows that vary by less than this are mostly noise, and pull less.
#define LEAST_VARIANCE 3e-5f
// What rounding may leave of a variance.
#define ROUNDED_VARIANCE 2e-7f

// The squared correlation of a window grows with a moving voxel m, beside a fixed one f, by x f + y m + z.
INLINE Triple correlation_slope(Channels sums) {
    const Floats share = sums.of[0], each = 1.0f / most(share, 1e-6f);
    const Floats mean_f = sums.of[1] * each, mean_m = sums.of[2] * each;
    const Floats spread_f = most(fused(-mean_f, sums.of[1], sums.of[3]), 0.0f) + LEAST_VARIANCE;
    const Floats variance_m = most(fused(-mean_m, sums.of[2], sums.of[4]), ROUNDED_VARIANCE);
    const Floats joint = fused(-mean_f, sums.of[2], sums.of[5]);
    // The least variance only weighs the window. In the ratio of the two slopes, it would make a faint window
    // that fits already pull towards more contrast.
    const Floats weight = joint * share / (spread_f * (variance_m + LEAST_VARIANCE) * variance_m);
    const Floats of_f = weight * variance_m, of_m = -weight * joint;
    return (Triple){of_f, of_m, -fused(of_f, mean_f, of_m * mean_m)};
}

INLINE Floats central_difference(global const float* values, const Level* level, Place at, int axis) {
    Floats after = load_Floats(values + offset_in(level, beside(level, at, axis, 1), 1));
    Floats before = load_Floats(values + offset_in(level, beside(level, at, axis, -1), 1));
    if (axis == 0) {
        const Floats own = load_Floats(values + offset_in(level, at, 1));
        after = ends_row(level, at, 1) ? own : after;
        before = ends_row(level, at, -1) ? own : before;
    }
    return 0.5f * (after - before);
}

INLINE Triple gradient_at(global const float* values, const Level* level, Place at) {
    return (Triple){central_difference(values, level, at, 0), central_difference(values, level, at, 1),
                    central_difference(values, level, at, 2)};
}

INLINE Triple force_of_windows(const Work* work, Place at, Triple slope) {
    const int offset = offset_in(&work->level, at, 1);
    const Floats f = load_Floats(work->fixed + offset), m = load_Floats(work->warped + offset);
    const Floats gain = fused(slope.x, f, fused(slope.y, m, slope.z));
    const Triple gradient = gradient_at(work->warped, &work->level, at);
    // A sharp edge would overshoot. It is held back by the curvature that Gauss and Newton would use.
    const Floats curvature = fused(inner(gradient, gradient), -0.6f * slope.y, 1.0f);
    const Floats rate = to_floats(load_Uchars(work->measured + offset)) * work->forces.window_rate / curvature;
    return plus_times(gradient_at(work->pressure, &work->level, at), gradient, gain * rate);
}

// How the field changes from a voxel to one of its neighbours. Beyond the border it stays as it is.
INLINE Triple change_towards(const Work* work, Place at, Triple own, int axis, int way) {
    const Triple other = load_triple(work->field, &work->level, beside(&work->level, at, axis, way));
    return minus(axis == 0 ? chosen(ends_row(&work->level, at, way), own, other) : other, own);
}

// The least of the eight Jacobians that the cells around a voxel have at that corner. The Jacobian by central
// differences is their mean.
INLINE Floats least_jacobian(const Triple* ahead, const Triple* behind) {
    const Triple x = triple(1.0f, 0.0f, 0.0f), y = triple(0.0f, 1.0f, 0.0f), z = triple(0.0f, 0.0f, 1.0f);
    Floats found = INFINITY;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        const Triple face = crossed(i & 1 ? plus(y, ahead[1]) : minus(y, behind[1]),
                                    i & 2 ? plus(z, ahead[2]) : minus(z, behind[2]));
        found = least(found, least(inner(plus(x, ahead[0]), face), inner(minus(x, behind[0]), face)));
    }
    return found;
}

INLINE Floats central_jacobian(const Triple* ahead, const Triple* behind) {
    const Triple x = plus_times(triple(1.0f, 0.0f, 0.0f), minus(ahead[0], behind[0]), 0.5f);
    const Triple y = plus_times(triple(0.0f, 1.0f, 0.0f), minus(ahead[1], behind[1]), 0.5f);
    const Triple z = plus_times(triple(0.0f, 0.0f, 1.0f), minus(ahead[2], behind[2]), 0.5f);
    return inner(x, crossed(y, z));
}

// Below the first Jacobian the field gives way to its neighbours, and at the second it does nothing else. No result
// has one under the third.
#define YIELDING_JACOBIAN 0.3f
#define RESTING_JACOBIAN 0.12f
#define LEAST_JACOBIAN 0.02f

// The field is composed with the step. A step is shorter than a voxel, so the neighbours tell what lies at its end.
INLINE Triple stepped(const Work* work, Place at, Triple force) {
    const Triple own = load_triple(work->field, &work->level, at);
    Triple ahead[3], behind[3], bend = triple(0.0f, 0.0f, 0.0f);
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        ahead[axis] = change_towards(work, at, own, axis, 1);
        behind[axis] = change_towards(work, at, own, axis, -1);
        bend = plus(bend, plus(ahead[axis], behind[axis]));
    }
    const Floats jacobian = least_jacobian(ahead, behind);
    const Floats yielding =
        held_within((YIELDING_JACOBIAN - jacobian) * (1 / (YIELDING_JACOBIAN - RESTING_JACOBIAN)), 0.0f, 1.0f);
    const float* mobility = work->forces.mobility;
    const float longest = work->forces.longest_step;
    if (longest == 0 && any_lane(jacobian < LEAST_JACOBIAN & columns_of(at) < work->level.extent[0]))
        atomic_or(work->is_tight, 1);

    const Floats volume = most(central_jacobian(ahead, behind), 0.0f);
    const Floats log_volume = 2.0f * (volume - 1.0f) / (volume + 1.0f);  // nearly
    store_Floats(log_volume * work->forces.stiffness, work->pressure + offset_in(&work->level, at, 1));

    Triple step = {force.x * mobility[0], force.y * mobility[1], force.z * mobility[2]};
    const Floats length = magnitude(step.x) + magnitude(step.y) + magnitude(step.z);
    step = times(step, (1.0f - yielding) * longest / most(length, longest + 1e-20f));
    Triple next = plus_times(plus(own, step), bend, yielding * 0.125f);
    next = plus_times(next, chosen(step.x > 0.0f, ahead[0], behind[0]), magnitude(step.x));
    next = plus_times(next, chosen(step.y > 0.0f, ahead[1], behind[1]), magnitude(step.y));
    return plus_times(next, chosen(step.z > 0.0f, ahead[2], behind[2]), magnitude(step.z));
}

INLINE Floats moving_value(const Work* work, Moving moving, Triple point) {
#ifdef SAMPLES_TEXTURE
    const sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    return read_imagef(moving, linear, (float4)(point.x + 0.5f, point.y + 0.5f, point.z + 0.5f, 0.0f)).SAMPLES_TEXTURE;
#else
    const Cell cell = cell_at(point, work->view.extent, work->view.extent[0]);
    return sample_in(moving, &cell).value;
#endif
}

INLINE Ints nearest_index(Floats position, int side) {
    return to_ints(held_within(position + 0.5f, 0.0f, side - 1));
}

INLINE void look_through(const Work* work, Moving moving, Place at, Triple displacement) {
    const int offset = offset_in(&work->level, at, 1);
    const int* extent = work->view.extent;
    const Triple point = mapped(&work->view.to_moving, plus(position_of(at), displacement));
    Ints measured = CONVERT(load_Uchars(work->fixed_mask + offset), Ints, int, LANES);
    measured &= is_in_view(point, extent);
    if (work->view.has_mask) {
        const Ints row = nearest_index(point.z, extent[2]) * extent[1] + nearest_index(point.y, extent[1]);
        measured &= gathered_bytes(work->moving_mask, row * extent[0] + nearest_index(point.x, extent[0]));
    }
    store_Floats(moving_value(work, moving, point), work->warped + offset);
    store_Uchars(CONVERT(measured, Uchars, uchar, LANES), work->measured + offset);
}

INLINE void finish(int pass, const Work* work, Moving moving, Place at, Channels sums) {
    const Triple first = {sums.of[0], sums.of[1], sums.of[2]};
    if (pass == CORRELATE) store_triple(correlation_slope(sums), work->to, &work->level, at);
    if (pass == PULL) store_triple(force_of_windows(work, at, first), work->to, &work->level, at);
    if (pass == STEP) store_triple(stepped(work, at, first), work->to, &work->level, at);
    if (pass == SETTLE) {
        store_triple(first, work->field, &work->level, at);
        look_through(work, moving, at, first);
    }
}

#include <registration/deformable/sweep.cl>

#define PASS_KERNEL(name, pass)                                                                              \
    GROUP_KERNEL void name(Level level, Taps taps, Forces forces, View view, global const float* fixed,      \
                           global const uchar* fixed_mask, Moving moving, global const uchar* moving_mask,   \
                           global float* warped, global uchar* measured, global float* field,                \
                           global const float* from, global float* to, global float* pressure,               \
                           global uint* is_tight) {                                                          \
        const Work work = {level, taps, forces, view, fixed, fixed_mask, moving_mask, warped,                \
                           measured, field, from, to, pressure, is_tight};                                   \
        SWEEP(pass, &work, moving);                                                                          \
    }

PASS_KERNEL(correlate_windows, CORRELATE)
PASS_KERNEL(pull_by_windows, PULL)
PASS_KERNEL(step_field, STEP)
PASS_KERNEL(settle_field, SETTLE)

#include <registration/deformable/fields.cl>
#include <registration/deformable/pairs.cl>
