// Mutual information, for frames whose contrasts differ. One launch counts the pairs of values under a matrix, and sums
// the equations for a better matrix from the counts of the launch before.
//
// `pulls` holds, for each pair of bins, how the logarithm of the moving value's likelihood changes with the fixed bin.
// Its products with the derivatives are the slope, and their squares stand for the curvature, as in Fisher's scoring.
#include <motion/trial.cl>

// Bins go by the root of a value, so that a few bright voxels do not crowd all others into one.
#define LIFT 0.01f
#define BINS_PER_ROOT ((float)BINS / 0.91f)

INLINE Floats root_of(Floats value) {
    return sqrt(held_within(value, 0.0f, 1.0f) + LIFT);
}

INLINE Ints bin_of(Floats root) {
    return to_ints(held_within((root - 0.1f) * BINS_PER_ROOT, 0.0f, (float)(BINS - 1)));
}

INLINE void count_tile(global const float* values, const Level* level, const Trial* trial, int mask, int number,
                       global const float* pulls, local uint* counts, float* sums) {
    int3 first, end;
    if (!find_tile(level, number, &first, &end)) return;
    const Frames* frames = &level->frames;
    const Floats lanes = lane_numbers();
    Floats own[SUMS - SLOPE];
#pragma unroll
    for (int i = 0; i < SUMS - SLOPE; ++i) own[i] = 0.0f;

    for (int z = first.z; z < end.z; ++z) {
        for (int y = first.y; y < end.y; ++y) {
            for (int x = first.x; x < end.x; x += LANES) {
                const Floats xs = (float)x + lanes;
                Floats point[3];
                Floats weight = weight_of(values, level, trial, mask, xs, x, y, z, point);
                if (sum_of_lanes(weight) == 0.0f) continue;

                global const float* at = values + row_at(frames, trial->fixed, y, z) + x;
                Floats fixed = load_Floats(at);
                Floats terms[6];
                twist_terms(at, level, xs, y, z, point, &fixed, terms);
                const Floats moving = sample_at(values + row_at(frames, trial->moving, 0, 0), frames, point, lanes);
                weight = is_finite(fixed + moving + terms[0]) ? weight : (Floats)0.0f;
                const Floats root = root_of(fixed);
                const Ints pair = bin_of(root) * BINS + bin_of(root_of(moving));

                // Whole numbers add up to the same in any order.
                const Ints amount = to_ints(fma(weight, (Floats)COUNTS_OF_A_VOXEL, (Floats)0.5f));
                for (int lane = 0; lane < LANES; ++lane) {
#ifdef CPU_SCHEDULE
                    counts[((const int*)&pair)[lane]] += ((const int*)&amount)[lane];
#else
                    atomic_add(counts + pair, (uint)amount);
#endif
                }
                const Floats pull = gather(pulls, pair) * (0.5f * BINS_PER_ROOT) / root;
#pragma unroll
                for (int i = 0; i < 6; ++i) {
                    terms[i] = weight > 0.0f ? pull * terms[i] : (Floats)0.0f;
                    const Floats weighted = weight * terms[i];
                    own[i] += weighted;
#pragma unroll
                    for (int j = 0; j <= i; ++j) own[6 + PAIR(i, j)] = fma(weighted, terms[j], own[6 + PAIR(i, j)]);
                }
            }
        }
    }
#pragma unroll
    for (int i = 0; i < SUMS - SLOPE; ++i) sums[SLOPE + i] += sum_of_lanes(own[i]);
}

// `counts` start as zeros.
KERNEL(ITEMS_OF_A_GROUP, 1, 1)
void count_pairs(global const float* values, Level level, Trial trial, int mask, global const float* pulls, global uint* counts,
                 global float* results) {
    local float shared_sums[ITEMS_OF_A_GROUP * SUMS];
    local uint shared_counts[BINS * BINS];
    for (int i = (int)get_local_id(0); i < BINS * BINS; i += ITEMS_OF_A_GROUP) shared_counts[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    float sums[SUMS] = {0.0f};
    for (int i = 0; i < TILES_OF_AN_ITEM; ++i) {
        count_tile(values, &level, &trial, mask, (int)get_global_id(0) * TILES_OF_AN_ITEM + i, pulls, shared_counts, sums);
    }
    add_up_group(sums, shared_sums, results);
    for (int i = (int)get_local_id(0); i < BINS * BINS; i += ITEMS_OF_A_GROUP) {
        if (shared_counts[i] != 0) atomic_add(counts + i, shared_counts[i]);
    }
}
