// Non-local means with patches that reach PATCH_X, PATCH_Y and PATCH_Z voxels. For each offset of the search,
// the squared differences are summed along x, then y, then z, so the patches of a batch share their sums. Each
// sum starts afresh: a running one would depend on where the batch begins.
#include <frameworks/stencil_types.cl>

// Patches whose squared differences sum to s weigh 2^min(allowance - s * scale, 0).
typedef struct {
    int search[3];
    float allowance;
    float scale;
    float unit;  // with SCALES, a power of two that keeps the squares of differences within the range of floats
    float gain;  // for what is added to a voxel: 1, or 0 where there is no noise
} Parameters;

#define PATCH_ROWS (BATCH_ROWS + 2 * PATCH_Y)
#define PATCH_SLICES (BATCH_DEPTH + 2 * PATCH_Z)

// The sums over x and y in one slice, for each row of the batch.
INLINE void sum_slice(Around here, Around there, int z, const Parameters* p, Floats sums[BATCH_ROWS]) {
    Floats rows[PATCH_ROWS];
#pragma unroll
    for (int y = 0; y < PATCH_ROWS; ++y) {
#pragma unroll
        for (int x = -PATCH_X; x <= PATCH_X; ++x) {
            Floats difference = value_at(there, x, y - PATCH_Y, z) - value_at(here, x, y - PATCH_Y, z);
#ifdef SCALES
            difference *= p->unit;
#endif
            rows[y] = x == -PATCH_X ? difference * difference : fma(difference, difference, rows[y]);
        }
    }
#pragma unroll
    for (int y = 0; y < BATCH_ROWS; ++y) {
        sums[y] = rows[y];
#pragma unroll
        for (int i = 1; i <= 2 * PATCH_Y; ++i) sums[y] += rows[y + i];
    }
}

INLINE void add_offset(Around here, Around there, const Parameters* p, Batch* sums, Batch* weights) {
    Floats slices[PATCH_SLICES][BATCH_ROWS];
#pragma unroll
    for (int z = 0; z < 2 * PATCH_Z; ++z) sum_slice(here, there, z - PATCH_Z, p, slices[z]);
#pragma unroll
    for (int z = 0; z < BATCH_DEPTH; ++z) {
        sum_slice(here, there, z + PATCH_Z, p, slices[z + 2 * PATCH_Z]);
#pragma unroll
        for (int y = 0; y < BATCH_ROWS; ++y) {
            Floats distance = slices[z][y];
#pragma unroll
            for (int i = 1; i <= 2 * PATCH_Z; ++i) distance += slices[z + i][y];
            const Floats power = fma(distance, (Floats)(-p->scale), (Floats)p->allowance);
            const Floats weight = decay(power > 0.0f ? (Floats)0.0f : power);
            sums->at[0][z][y] = fma(weight, value_at(there, 0, y, z) - value_at(here, 0, y, z), sums->at[0][z][y]);
            weights->at[0][z][y] += weight;
        }
    }
}

INLINE void filter_batch(Around around, const Parameters* p, global const Tap* taps, Batch* results) {
    Batch sums, weights;
#pragma unroll
    for (int z = 0; z < BATCH_DEPTH; ++z) {
#pragma unroll
        for (int y = 0; y < BATCH_ROWS; ++y) sums.at[0][z][y] = weights.at[0][z][y] = 0.0f;
    }
    for (int z = -p->search[2]; z <= p->search[2]; ++z) {
        for (int y = -p->search[1]; y <= p->search[1]; ++y) {
            for (int x = -p->search[0]; x <= p->search[0]; ++x) add_offset(around, moved(around, x, y, z), p, &sums, &weights);
        }
    }
#pragma unroll
    for (int z = 0; z < BATCH_DEPTH; ++z) {
#pragma unroll
        for (int y = 0; y < BATCH_ROWS; ++y) {
            results->at[0][z][y] = value_at(around, 0, y, z) + p->gain * sums.at[0][z][y] / weights.at[0][z][y];
        }
    }
}

#include <frameworks/stencil.cl>
