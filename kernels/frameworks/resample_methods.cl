// The interpolations. The host defines one of NEAREST, LINEAR (with or without HARDWARE), LABEL and CUBIC, and each gives
//
//     Samples interpolate(INPUT_MEMORY input, const Brick* brick, const Sampling* sampling, Point point)
//
// which reads within the brick wherever the point lies.
#pragma once
#include <frameworks/resample_points.cl>

#if defined(NEAREST) || defined(LABEL)
#define SAMPLE VALUE
INLINE Output finish(SAMPLE sample) {
    return (Output)sample;
}
#else
#define SAMPLE float
INLINE Output finish(SAMPLE sample) {
#if OUTPUT_FLOAT || OUTPUT_BITS == 32 || defined(CUBIC)
    return to_output(sample);
#else
    return (Output)as_int(sample + ROUNDER);  // a mean of integers needs no saturation
#endif
}
#endif
typedef LANES_TYPE(SAMPLE) Samples;

INLINE bool any_lane(Ints mask) {
#ifdef IN_VECTORS
    ulong both = 0;
#pragma unroll
    for (int pair = 0; pair < LANES / 2; ++pair) both |= ((ulong*)&mask)[pair];
    return both != 0;
#else
    return mask != 0;
#endif
}

INLINE Floats blend(Floats low, Floats high, Floats weight) {
#if INPUT_FLOAT
    // A voxel without weight must not pass on a NaN, and a constant must stay what it is.
    const Floats mean = fma(weight, high, (1.0f - weight) * low);
    return ((weight == 0.0f) | (low == high)) ? low : weight == 1.0f ? high : mean;
#else
    return fma(weight, high - low, low);
#endif
}

// The eight voxels around a point.
typedef struct {
    Interval x, y, z;
    Place place;
} Cell;

INLINE Cell cell_of(const Brick* brick, const Sampling* sampling, Point point) {
    Cell cell;
    cell.x = interval_of(brick, sampling, 0, point.axis[0]);
    cell.y = interval_of(brick, sampling, 1, point.axis[1]);
    cell.z = interval_of(brick, sampling, 2, point.axis[2]);
    cell.place = place_of(brick, 0, cell.x.index) + place_of(brick, 1, cell.y.index) + place_of(brick, 2, cell.z.index);
    return cell;
}

#if defined(NEAREST)

INLINE Samples interpolate(INPUT_MEMORY input, const Brick* brick, const Sampling* sampling, Point point) {
    Place place = 0;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis)
        place += place_of(brick, axis, nearest_index(brick, sampling, axis, point.axis[axis]));
    return read_beside(input, brick, place, 0, 0, 0);
}

#elif defined(LINEAR)

typedef struct {
    Floats low;
    Floats high;
} Means;

// Along z, for both x of one of the cell's rows.
INLINE Means blend_slices(INPUT_MEMORY input, const Brick* brick, const Sampling* sampling, Cell cell, int y) {
    const Pair below = read_pair(input, brick, cell.place, sampling->span[0], y, 0);
    Means means = {CONVERT_LANES(below.low, float), CONVERT_LANES(below.high, float)};
    if (sampling->span[2] != 0) {
        const Pair above = read_pair(input, brick, cell.place, sampling->span[0], y, 1);
        means.low = blend(means.low, CONVERT_LANES(above.low, float), cell.z.weight);
        means.high = blend(means.high, CONVERT_LANES(above.high, float), cell.z.weight);
    }
    return means;
}

// Along z, then y, then x, as resample_aligned.cl does.
INLINE Samples blend_cell(INPUT_MEMORY input, const Brick* brick, const Sampling* sampling, Point point) {
    const Cell cell = cell_of(brick, sampling, point);
    Means means = blend_slices(input, brick, sampling, cell, 0);
    if (sampling->span[1] != 0) {
        const Means next = blend_slices(input, brick, sampling, cell, 1);
        means.low = blend(means.low, next.low, cell.y.weight);
        means.high = blend(means.high, next.high, cell.y.weight);
    }
    return blend(means.low, means.high, cell.x.weight);
}

// A sampler filters only floats and normalized integers.
#if defined(HARDWARE) && (INPUT_FLOAT || TEXEL_NORMALIZED)
#define BY_SAMPLER

constant sampler_t linear_sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

// Points are rounded to 1/256. A texture coordinate is then exact, so the same in any brick.
#define HALF_A_WEIGHT (1u << 23)

// A sampler reads all eight neighbours, with weight or without, and a texture may be larger than its brick. So it
// serves only points that have all eight, and no NaN among them.
INLINE Samples interpolate(INPUT_MEMORY input, const Brick* brick, const Sampling* sampling, Point point) {
    float at[3];
    bool has_all = true;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        const Coordinate own = point.axis[axis];
        const ulong rounded = upsample((uint)own.whole, own.part) + HALF_A_WEIGHT;
        const int whole = (int)(rounded >> 32);
        has_all &= own.is_interior || (uint)whole < (uint)sampling->side[axis] - 1;
        const int index = own.is_interior ? whole - brick->origin[axis] : index_in_brick(brick, axis, whole, 1);
        at[axis] = fma((float)(int)((uint)index << 8 | (uint)rounded >> 24), 0x1p-8f, 0.5f);
    }
    const float texel = read_imagef(input, linear_sampler, (float4)(at[0], at[1], at[2], 0.0f)).TEXEL_CHANNEL;
#if INPUT_FLOAT
    return has_all && texel == texel ? texel : blend_cell(input, brick, sampling, point);
#else
    return has_all ? fma(texel, TEXEL_SCALE, -TEXEL_BIAS) : blend_cell(input, brick, sampling, point);
#endif
}

#else
#define interpolate blend_cell
#endif

#elif defined(LABEL)

// Weights that differ by less are a tie, which goes to the lower value.
#define TIE 1e-5f

INLINE Ints is_same_label(Values a, Values b) {
#if INPUT_FLOAT
    return (a == b) | ((a != a) & (b != b));
#else
    return a == b;
#endif
}

INLINE Floats weight_of(Interval interval, int upper) {
    return upper != 0 ? interval.weight : 1.0f - interval.weight;
}

INLINE Samples interpolate(INPUT_MEMORY input, const Brick* brick, const Sampling* sampling, Point point) {
    const Cell cell = cell_of(brick, sampling, point);
    Values labels[8];
    Floats weights[8];
#pragma unroll
    for (int row = 0; row < 4; ++row) {
        const int y = row % 2;
        const int z = row / 2;
        const Pair pair =
            read_pair(input, brick, cell.place, sampling->span[0], y * sampling->span[1], z * sampling->span[2]);
        const Floats weight = weight_of(cell.y, y) * weight_of(cell.z, z);
        labels[2 * row] = pair.low;
        labels[2 * row + 1] = pair.high;
        weights[2 * row] = weight * weight_of(cell.x, 0);
        weights[2 * row + 1] = weight * weight_of(cell.x, 1);
    }

    // Most cells lie within one label.
    Ints is_mixed = 0;
#pragma unroll
    for (int i = 1; i < 8; ++i) is_mixed |= labels[i] != labels[0];
    if (!any_lane(is_mixed)) return labels[0];

    // The first corner that holds a label gathers all of its weight.
    Floats most = 0.0f;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
#pragma unroll
        for (int j = i + 1; j < 8; ++j) weights[i] += is_same_label(labels[i], labels[j]) ? weights[j] : (Floats)0.0f;
        most = weights[i] > most ? weights[i] : most;
    }
    Values best = labels[0];
    Ints found = 0;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        const Ints leads = weights[i] >= most - TIE;
        best = (leads & ((found == 0) | (labels[i] < best))) ? labels[i] : best;
        found |= leads;
    }
    return best;
}

#elif defined(CUBIC)

// The input holds the B-spline's coefficients. An axis has taps 0 to 3 or, without a span, only tap 1.
typedef struct {
    Place place;
    Floats weight;
} Tap;

INLINE Tap tap_of(const Brick* brick, const Sampling* sampling, int axis, Coordinate coordinate, int number) {
    const int last = sampling->side[axis] - 1;
    // Mirrored. An axis of two voxels takes three turns.
    Ints position = clamp_lanes(coordinate.whole, -1, last) + (number - 1);
    position = CONVERT_LANES(abs(position), int);
    position = position > last ? 2 * last - position : position;
    position = CONVERT_LANES(abs(position), int);

    const Floats t = number % 2 == 1 ? fraction_of(coordinate) : 1.0f - fraction_of(coordinate);
    Tap tap;
    tap.place = place_of(brick, axis, index_in_brick(brick, axis, position, 0));
    tap.weight = number == 0 || number == 3 ? t * t * t * (1.0f / 6) : 2.0f / 3 - t * t * (1.0f - 0.5f * t);
    if (sampling->span[axis] == 0) tap.weight = 1.0f;
    return tap;
}

INLINE Samples interpolate(INPUT_MEMORY input, const Brick* brick, const Sampling* sampling, Point point) {
    Tap along_x[4];
    Tap along_y[4];
#pragma unroll
    for (int number = 0; number < 4; ++number) {
        along_x[number] = tap_of(brick, sampling, 0, point.axis[0], number);
        along_y[number] = tap_of(brick, sampling, 1, point.axis[1], number);
    }
    Floats sum = 0.0f;
#pragma unroll 1
    for (int z = 1 - sampling->span[2]; z <= 1 + 2 * sampling->span[2]; ++z) {
        const Tap along_z = tap_of(brick, sampling, 2, point.axis[2], z);
        Floats slice = 0.0f;
#pragma unroll
        for (int y = 0; y < 4; ++y) {
            if (y != 1 && sampling->span[1] == 0) continue;
            Floats row = 0.0f;
#pragma unroll
            for (int x = 0; x < 4; ++x) {
                if (x != 1 && sampling->span[0] == 0) continue;
                const Place place = along_z.place + along_y[y].place + along_x[x].place;
                row = fma(along_x[x].weight, read_beside(input, brick, place, 0, 0, 0), row);
            }
            slice = fma(along_y[y].weight, row, slice);
        }
        sum = fma(along_z.weight, slice, sum);
    }
    return sum;
}

#endif
