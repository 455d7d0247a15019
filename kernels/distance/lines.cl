// One axis of a distance transform. Each voxel of a line is a *site*, whose value is a squared distance across the
// line. A voxel's result is the least, over the sites, of that value plus the weighted square of the way there.
//
// Most voxels find it within REACH, which vectors search without a branch for each. From the first voxel of a line that
// does not to the last, the results come from the sites' lower envelope instead, in linear time. That choice depends
// on the line alone, so every schedule gives the same bits.
//
// Lines are taken in *strips* of 32 neighbours along x. The input is the records of edges.cl for the sweep along y,
// and that sweep's floats for the one along z.
#pragma once
#define LANE_BITS 32
#include <distance/edges.cl>
#include <worker.cl>

#define REACH 32

DEFINE_VECTOR(Floats, float, LANES)

// distance.cpp has the same.
typedef struct {
    float row_weight;  // the square of a step along x
    float weight;      // and along the line
    float sign;        // 1 for the non-zero voxels; then -1 for the zeros, whose results are negative
    float scale;       // for the root of the result; 0 leaves the square
} Sweep;

typedef struct {
    global const Input* from;
    long from_step;
    global float* to;
    long to_step;
    int x, width, length;
} Strip;

INLINE int strips_in(int3 extent) {
    return words_in_row(extent) * (INPUT_FLOAT ? extent.y : extent.z);
}

INLINE Strip strip_of(int number, global const Input* input, const Brick* in, global float* output, const Brick* out,
                      int3 start, int3 extent) {
    const int offset = number % words_in_row(extent) * 32;
    const int x = start.x + offset;
    const int y = INPUT_FLOAT ? start.y + number / words_in_row(extent) : 0;
    const int z = INPUT_FLOAT ? 0 : start.z + number / words_in_row(extent);
    return (Strip){input + offset_of(in, INPUT_FLOAT ? x : x / 8, y, z),
                   INPUT_FLOAT ? in->slice_pitch : in->row_pitch,
                   output + offset_of(out, x, y, z),
                   INPUT_FLOAT ? out->slice_pitch : out->row_pitch,
                   x,
                   lesser(extent.x - offset, 32),
                   INPUT_FLOAT ? extent.z : extent.y};
}

// Voxels of the other kind are sites of value 0.
INLINE float read_site(const Strip* strip, const Sweep* sweep, int position, int lane) {
#if INPUT_FLOAT
    const float value = strip->from[position * strip->from_step + lane] * sweep->sign;
    return value > 0 ? value : 0;
#else
    const Edges word = *(global const Edges*)(strip->from + position * strip->from_step);
    const float steps = steps_to_other_kind(word, strip->x, lane);
    const uint wanted = sweep->sign > 0 ? word.members : ~word.members;
    return wanted & 1U << lane ? sweep->row_weight * (steps * steps) : 0;
#endif
}

INLINE void write_result(const Strip* strip, const Sweep* sweep, int position, int lane, float square) {
    const float result = (sweep->scale > 0 ? sqrt(square) * sweep->scale : square) * sweep->sign;
    if (sweep->sign > 0 || square > 0) strip->to[position * strip->to_step + lane] = result;
}

INLINE Floats least_of(Floats a, Floats b) {
    return a < b ? a : b;
}

INLINE bool any_above(Floats values, float bound) {
#if !defined(CPU_SCHEDULE)
    return values > bound;
#elif defined(CLANG_VECTORS)
    return __builtin_reduce_or(values > bound) != 0;
#else
    return any(values > bound);
#endif
}

// Among rows of 32 staged sites. The result is final unless it is above `settled_below`.
INLINE Floats search_near(TILE_SPACE const float* centre, float weight) {
    Floats best = load_Floats(centre);
#pragma unroll
    for (int step = 1; step <= REACH; ++step) {
        const float way = weight * (float)(step * step);
        if (step % 4 == 1 && !any_above(best, way)) break;
        best = least_of(best, least_of(load_Floats(centre - 32 * step), load_Floats(centre + 32 * step)) + way);
    }
    return best;
}

INLINE float settled_below(float weight) {
    return weight * (float)((REACH + 1) * (REACH + 1));
}
