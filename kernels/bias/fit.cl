// The rounds of N4 (Tustison et al. 2010), on the logarithms of a grid of samples. Those outside the mask are NaN.
//
// A round sharpens the histogram, asks how far that would move each sample, and takes a B-spline that approximates
// those moves (Lee, Wolberg and Shin 1997) from the samples. On a grid the spline's sums go axis by axis. The samples
// stand in *columns* along the third axis, so a *plane* has a value for each column, and a vector's lanes are columns.
//
// The phases are one kernel, because each further one would cost POCL a third of a second to compile.
#include <bias/histogram.cl>

// The order of Phase in fit.cpp.
#define COUNT 0
#define SHARPEN 1
#define PROJECT 2
#define REFIT 3
#define CORRECT 4

// The samples of this many columns lie together, one depth after another.
#define BUNDLE 16
#define OWN_COLUMNS (GROUP_SIZE == 1 ? BUNDLE : 1)
// Control points that the mask hardly touches stay as they are.
#define LEAST_WEIGHT 1e-8f

// What a sample's place along one axis means for the four control points from `first` on.
typedef struct {
    float basis[4];
    // The cube of the basis over the sum of its squares.
    float share[4];
    int first;
} Knot;

// The knots of each axis follow those of the one before.
INLINE global const Knot* knots_of(global const Knot* knots, const Shape* shape, int axis) {
    return knots + (axis > 0 ? shape->extent[0] : 0) + (axis > 1 ? shape->extent[1] : 0);
}

// What a control point takes of a sample's move or, while the mask is weighed, of its presence.
INLINE float part_of(global const Knot* knot, int place, bool weighs) {
    return weighs ? knot->basis[place] * knot->basis[place] : knot->share[place];
}

INLINE long top_of(int column, const Shape* shape) {
    return (long)(column / BUNDLE) * BUNDLE * shape->extent[2] + column % BUNDLE;
}

// Sums the moves of some columns, for each plane of control points.
INLINE void project(int column, const Shape* shape, bool weighs, global const float* samples, global const Knot* knots,
                    global const Sharpening* sharpening, Bins bins, global float* planes) {
    samples += top_of(column, shape);
    planes += column;
    Floats sum[4] = {0.0f, 0.0f, 0.0f, 0.0f};
    int depth = 0;
    for (int plane = 0; plane < shape->controls[2]; ++plane, planes += shape->columns) {
        for (; depth < shape->extent[2] && knots[depth].first == plane; ++depth, samples += BUNDLE) {
            const Floats value = load_Floats(samples);
            Floats move = weighs ? (Floats)1.0f : move_of(value, bins, sharpening);
            move = value == value ? move : (Floats)0.0f;
#pragma unroll
            for (int i = 0; i < 4; ++i) sum[i] = fma(move, (Floats)part_of(knots + depth, i, weighs), sum[i]);
        }
        store_Floats(sum[0], planes);
        sum[0] = sum[1], sum[1] = sum[2], sum[2] = sum[3], sum[3] = 0.0f;
    }
}

// Finishes those sums for one plane of control points, adds this round's values to `lattice`, and spreads them over
// the columns again. `reaches` has, for each control point of the first two axes, its first sample and the end.
INLINE void refit(const Shape* shape, bool weighs, global const Knot* knots, global const int* reaches,
                  global float* plane, global float* rows, global float* weights, global float* steps,
                  global float* lattice) {
    const int width = shape->extent[0];
    const int vectors = ceil_div(width, LANES);
    const int across = shape->controls[0];
    const int down = shape->controls[1];
    global const Knot* const knots_down = knots_of(knots, shape, 1);

    FOR_OWN(i, down * vectors, 1) {
        const int row = i / vectors, x = i % vectors * LANES;
        Floats sum = 0.0f;
        for (int y = reaches[2 * (across + row)]; y < reaches[2 * (across + row) + 1]; ++y) {
            const float part = part_of(knots_down + y, row - knots_down[y].first, weighs);
            sum = fma(load_Floats(plane + y * width + x), (Floats)part, sum);
        }
        store_Floats(sum, rows + row * shape->row_pitch + x);
    }
    sync_group();
    FOR_OWN(i, down * across, 1) {
        global const float* const row = rows + i / across * shape->row_pitch;
        const int control = i % across;
        float sum = 0.0f;
        for (int x = reaches[2 * control]; x < reaches[2 * control + 1]; ++x)
            sum = fma(row[x], part_of(knots + x, control - knots[x].first, weighs), sum);
        if (weighs) weights[i] = sum;
        steps[i] = !weighs && weights[i] > LEAST_WEIGHT ? sum / weights[i] : 0.0f;
        lattice[i] = weighs ? 0.0f : lattice[i] + steps[i];
    }
    sync_group();
    FOR_OWN(i, down * width, 1) {
        const int row = i / width, x = i % width;
        float sum = 0.0f;
        for (int k = 0; k < 4; ++k) sum = fma(steps[row * across + knots[x].first + k], knots[x].basis[k], sum);
        rows[row * shape->row_pitch + x] = sum;
    }
    sync_group();
    // A vector that passes the end of its row spills into the next, which the same work-item writes afterwards.
    FOR_OWN(i, shape->extent[1] * vectors, 1) {
        const int y = i / vectors, x = i % vectors * LANES;
        global const float* const first = rows + knots_down[y].first * shape->row_pitch + x;
        Floats sum = 0.0f;
        for (int k = 0; k < 4; ++k)
            sum = fma(load_Floats(first + k * shape->row_pitch), (Floats)knots_down[y].basis[k], sum);
        store_Floats(sum, plane + y * width + x);
    }
}

// Takes this round's spline from some columns, and notes their range and by what factors they have changed.
INLINE void correct(int column, const Shape* shape, global float* samples, global const Knot* knots,
                    global const float* planes, global float* changes, global State* state) {
    samples += top_of(column, shape);
    Lanes low = {INFINITY}, high = {-INFINITY};
    Floats sum = 0.0f, squares = 0.0f;
    for (int depth = 0; depth < shape->extent[2]; ++depth, samples += BUNDLE) {
        global const float* const first = planes + (long)knots[depth].first * shape->columns + column;
        Floats step = 0.0f;
#pragma unroll
        for (int k = 0; k < 4; ++k)
            step = fma(load_Floats(first + k * shape->columns), (Floats)knots[depth].basis[k], step);
        const Floats value = load_Floats(samples) - step;
        store_Floats(value, samples);
        low.all = value < low.all ? value : low.all;
        high.all = value > high.all ? value : high.all;
        // exp(-step) - 1, for steps of a few hundredths.
        Floats change = step * fma(step, fma(step, (Floats)(-1.0f / 6), (Floats)0.5f), (Floats)(-1.0f));
        change = value == value ? change : (Floats)0.0f;
        sum += change;
        squares = fma(change, change, squares);
    }
    store_Floats(sum, changes + column);
    store_Floats(squares, changes + shape->columns + column);
    int least = INT_MAX, greatest = INT_MIN;
    for (int lane = 0; lane < LANES; ++lane) {
        least = lesser(least, in_order(as_int(low.lane[lane])));
        greatest = greater(greatest, in_order(as_int(high.lane[lane])));
    }
    if (least > greatest) return;
    atomic_min(&state->low, least);
    atomic_max(&state->high, greatest);
}

// `round` counts within a level. Round 0 moves nothing: it weighs the mask, and finds the range of the samples.
KERNEL(GROUP_SIZE, 1, 1) void fit(int phase, int round, Shape shape, global float* samples, global const Knot* knots,
                                  global const int* reaches, global const float* cosines, global float* counts,
                                  global Sharpening* sharpening, global float* planes, global float* rows,
                                  global float* controls, global float* changes, global State* state) {
    SHARED Tally tally;
    // The host enqueues several rounds at once, so some come after the last.
    if (state->has_converged) return;
    const int group = get_group_id(0);
    const int first = get_global_id(0) * OWN_COLUMNS, end = lesser(first + OWN_COLUMNS, shape.columns);
    global const Knot* const knots_deep = knots_of(knots, &shape, 2);
    if (phase == COUNT) {
        count(group, &shape, samples, bins_of(state), &tally, counts + group * PADDED_BINS);
    } else if (phase == SHARPEN) {
        sharpen(&shape, counts, cosines, bins_of(state), sharpening);
        judge(&shape, round, changes, sharpening, state);
    } else if (phase == PROJECT) {
        for (int column = first; column < end; column += LANES)
            project(column, &shape, round == 0, samples, knots_deep, sharpening, bins_of(state), planes);
    } else if (phase == REFIT) {
        if (get_global_id(0) == 0) state->low = INT_MAX, state->high = INT_MIN;
        // The lattice, the mask's weights and this round's steps follow each other.
        const long each = shape.controls[0] * shape.controls[1], all = each * shape.controls[2];
        global float* const lattice = controls + group * each;
        refit(&shape, round == 0, knots, reaches, planes + (long)group * shape.columns,
              rows + (long)group * shape.controls[1] * shape.row_pitch, lattice + all, lattice + 2 * all, lattice);
    } else {
        for (int column = first; column < end; column += LANES)
            correct(column, &shape, samples, knots_deep, planes, changes, state);
    }
}
