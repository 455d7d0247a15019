// The part of <bias/fit.cl> that counts the samples, sharpens their histogram, and decides when to stop.
#pragma once
#include <registration/lanes.cl>

#ifdef CPU_SCHEDULE
#define OWN_ITEM 0
#define SHARED private
#define sync_group()
#else
#define OWN_ITEM (int)get_local_id(0)
#define SHARED local
#define sync_group() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

// Shares out the multiples of `width` below `end` among the work-items. All of them go through every turn of the loop,
// because POCL 3.1 miscompiles a barrier between two loops that the same work-items skip.
#define FOR_OWN(i, end, width)                                                                         \
    for (int turn = 0, i = OWN_ITEM * (width); turn < (end); turn += GROUP_SIZE * (width), i += GROUP_SIZE * (width)) \
        if (i < (end))

// As in ITK, the bins stand in the middle of a period of zeros. Arrays are padded to whole vectors.
#define BINS 200
#define PADDED_BINS 208
#define PERIOD 512
#define FIRST_BIN ((PERIOD - BINS) / 2)
#define HALF (PERIOD / 2)
#define PADDED_HALF 272
#define WIENER_NOISE 0.01f
// A sample is shared between two bins in whole parts, whose sums do not depend on their order.
#define PART_BITS 11
#define PARTS (1 << PART_BITS)
// Samples that span less are as good as equal.
#define LEAST_RANGE 1e-5f
#define STRANDS 16

typedef struct {
    int extent[3];
    int controls[3];
    // With padding, which is outside the mask.
    int columns;
    int row_pitch;
    // The samples are counted in pieces.
    int pieces;
    int piece_length;
    float inside;
    float blur_width;
    float convergence;
} Shape;

typedef struct {
    // The range of the samples, as `in_order` gives it.
    int low;
    int high;
    int has_converged;
} State;

typedef struct {
    float histogram[PADDED_BINS];
    // The two filters, over two periods, so that a vector may begin anywhere in the first.
    float blur[2 * PERIOD];
    float unblur[2 * PERIOD];
    float gains[PADDED_HALF];
    float sharp[PERIOD];
    // For each bin, its value less the value that a sample there is expected to have without the bias.
    float moves[PADDED_BINS];
    float changes[2][STRANDS];
} Sharpening;

typedef union {
    Floats all;
    float lane[LANES];
} Lanes;

typedef union {
    Ints all;
    int lane[LANES];
} IntLanes;

// Between the bits of a float and an integer that sorts as the float does, in both directions.
INLINE int in_order(int bits) {
    return bits < 0 ? bits ^ INT_MAX : bits;
}

typedef struct {
    float low;
    float range;
    float per_unit;
} Bins;

INLINE Bins bins_of(global const State* state) {
    const float low = as_float(in_order(state->low));
    const float spread = as_float(in_order(state->high)) - low;
    const float range = spread > LEAST_RANGE ? spread : LEAST_RANGE;
    const Bins bins = {low, range, (BINS - 1) / range};
    return bins;
}

INLINE Floats place_among(Bins bins, Floats value) {
    return held_within((value - bins.low) * bins.per_unit, 0.0f, BINS - 1);
}

INLINE Floats move_of(Floats value, Bins bins, global const Sharpening* sharpening) {
    const Floats place = place_among(bins, value);
    const IntLanes bin = {to_ints(place)};
    Lanes below, above;
#pragma unroll
    for (int lane = 0; lane < LANES; ++lane) {
        below.lane[lane] = sharpening->moves[bin.lane[lane]];
        above.lane[lane] = sharpening->moves[bin.lane[lane] + 1];
    }
    return fma(above.all - below.all, place - to_floats(bin.all), below.all);
}

// For each bin, the samples from it to the next, and the parts of them that go to the next. Each lane has a further
// bin for what is outside the mask: with one for all, every count would wait for the one before.
typedef struct {
    uint bin[BINS + LANES][2];
} Tally;

INLINE void count(int piece, const Shape* shape, global const float* samples, Bins bins, SHARED Tally* tally,
                  global float* counts) {
    FOR_OWN(i, BINS + LANES, 1) tally->bin[i][0] = tally->bin[i][1] = 0;
    sync_group();
    IntLanes outside;
    for (int lane = 0; lane < LANES; ++lane) outside.lane[lane] = (BINS + lane) * PARTS;
    const long first = (long)piece * shape->piece_length;
    const long left = (long)shape->columns * shape->extent[2] - first;
    const int length = left < shape->piece_length ? left : shape->piece_length;
    FOR_OWN(i, length, LANES) {
        const Floats value = load_Floats(samples + first + i);
        const IntLanes place = {value == value ? to_ints(place_among(bins, value) * PARTS + 0.5f) : outside.all};
#pragma unroll
        for (int lane = 0; lane < LANES; ++lane) {
            const uint bin = (uint)place.lane[lane] >> PART_BITS, parts = place.lane[lane] & (PARTS - 1);
#ifdef CPU_SCHEDULE
            tally->bin[bin][0] += 1;
            tally->bin[bin][1] += parts;
#else
            if (bin == BINS) continue;
            atomic_inc(&tally->bin[bin][0]);
            atomic_add(&tally->bin[bin][1], parts);
#endif
        }
    }
    sync_group();
    FOR_OWN(i, PADDED_BINS, 1) {
        uint parts = 0;
        if (i < BINS) parts = tally->bin[i][0] * PARTS - tally->bin[i][1] + (i > 0 ? tally->bin[i - 1][1] : 0);
        counts[i] = (float)parts * (1.0f / PARTS);
    }
}

// The Fourier transform of an even function, from its first half. It is its own inverse, but for a factor of PERIOD.
INLINE Floats cosine_sum(global const float* values, global const float* cosines) {
    Floats even = load_Floats(cosines + HALF * PADDED_HALF) * values[HALF], odd = 0.0f;
    for (int i = 0; i < HALF; i += 2) {
        even = fma(load_Floats(cosines + i * PADDED_HALF), (Floats)values[i], even);
        odd = fma(load_Floats(cosines + (i + 1) * PADDED_HALF), (Floats)values[i + 1], odd);
    }
    return even + odd;
}

// Fills two periods of an even function from its first half.
INLINE void repeat_evenly(global float* values, int i) {
    if (i > HALF) values[i] = values[i % PERIOD <= HALF ? i % PERIOD : PERIOD - i % PERIOD];
}

// The bias is taken to have blurred the histogram by a Gaussian, which a Wiener filter undoes.
INLINE void sharpen(const Shape* shape, global const float* counts, global const float* cosines, Bins bins,
                    global Sharpening* own) {
    FOR_OWN(i, PADDED_BINS, LANES) {
        Floats sum = 0.0f;
        for (int piece = 0; piece < shape->pieces; ++piece) sum += load_Floats(counts + piece * PADDED_BINS + i);
        store_Floats(sum, own->histogram + i);
    }
    const float width = shape->blur_width * bins.per_unit;
    FOR_OWN(i, HALF + 1, 1) {
        const float halvings = 4.0f * i * i / (width * width);
        // The factor is 2 sqrt(ln 2 / pi). The far tail would bring denormals, which are slow.
        own->blur[i] = halvings < 60.0f ? 0.93943728f / width * exp2(-halvings) : 0.0f;
    }
    sync_group();
    FOR_OWN(i, HALF + 1, LANES) {
        const Floats gain = cosine_sum(own->blur, cosines + i);
        store_Floats(gain / fma(gain, gain, (Floats)WIENER_NOISE), own->gains + i);
    }
    sync_group();
    FOR_OWN(i, HALF + 1, LANES) store_Floats(cosine_sum(own->gains, cosines + i), own->unblur + i);
    sync_group();
    FOR_OWN(i, 2 * PERIOD, 1) {
        repeat_evenly(own->blur, i);
        repeat_evenly(own->unblur, i);
    }
    sync_group();
    FOR_OWN(i, PERIOD, LANES) {
        global const float* const filter = own->unblur + PERIOD + i - FIRST_BIN;
        Floats even = 0.0f, odd = 0.0f;
        for (int bin = 0; bin < BINS; bin += 2) {
            even = fma(load_Floats(filter - bin), (Floats)own->histogram[bin], even);
            odd = fma(load_Floats(filter - bin - 1), (Floats)own->histogram[bin + 1], odd);
        }
        store_Floats(held_within(even + odd, 0.0f, INFINITY), own->sharp + i);
    }
    sync_group();
    FOR_OWN(i, PADDED_BINS, LANES) {
        Lanes distance;
        for (int lane = 0; lane < LANES; ++lane) distance.lane[lane] = FIRST_BIN + i + lane;
        Floats weight = 0.0f, moment = 0.0f;
        for (int from = 0; from < PERIOD; ++from, distance.all -= 1.0f) {
            const Floats part = load_Floats(own->blur + PERIOD + FIRST_BIN + i - from) * own->sharp[from];
            weight += part;
            moment = fma(part, distance.all, moment);
        }
        store_Floats(weight > 0.0f ? moment / weight / bins.per_unit : (Floats)0.0f, own->moves + i);
    }
}

// Stops once the factors by which the last round changed the samples vary little enough.
INLINE void judge(const Shape* shape, int round, global const float* changes, global Sharpening* own,
                  global State* state) {
    FOR_OWN(i, 2 * STRANDS, LANES) {
        global const float* const from = changes + i / STRANDS * shape->columns + i % STRANDS;
        Floats sum = 0.0f;
        for (int column = 0; column < shape->columns; column += STRANDS) sum += load_Floats(from + column);
        store_Floats(sum, own->changes[i / STRANDS] + i % STRANDS);
    }
    sync_group();
    if (OWN_ITEM != 0) return;
    float sum = 0.0f, squares = 0.0f;
    for (int i = 0; i < STRANDS; ++i) sum += own->changes[0][i], squares += own->changes[1][i];
    const float mean = sum / shape->inside;
    const float allowed = shape->convergence * (1.0f + mean);
    const bool is_steady = round > 1 && squares - sum * mean <= allowed * allowed * (shape->inside - 1.0f);
    state->has_converged = is_steady || bins_of(state).range <= LEAST_RANGE;
}
