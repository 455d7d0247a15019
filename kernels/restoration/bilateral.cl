// The mean of the neighbours, weighed by their distance and by how much they differ. Differences from the
// centre are averaged, so that a constant stays exactly as it is.
#include <skeletons/stencil_types.cl>

// A tap's weight is the binary logarithm of its weight by distance.
typedef struct {
    float scale;  // a difference d weighs 2^-(d * scale)^2
    int tap_count;
} Parameters;

INLINE void filter_block(Around around, const Parameters* p, global const Tap* restrict taps, Block* results) {
    Floats centres[BLOCK_ROWS], sums[BLOCK_ROWS], weights[BLOCK_ROWS];
#pragma unroll
    for (int y = 0; y < BLOCK_ROWS; ++y) {
        centres[y] = value_at(around, 0, y, 0);
        sums[y] = weights[y] = 0.0f;
    }
    for (int i = 0; i < p->tap_count; ++i) {
        const Tap tap = taps[i];
        const Around neighbours = moved(around, tap.x, tap.y, tap.z);
#pragma unroll
        for (int y = 0; y < BLOCK_ROWS; ++y) {
            const Floats difference = value_at(neighbours, 0, y, 0) - centres[y];
            const Floats scaled = difference * p->scale;
            const Floats weight = decay(fma(-scaled, scaled, (Floats)tap.weight));
            sums[y] = fma(weight, difference, sums[y]);
            weights[y] += weight;
        }
    }
#pragma unroll
    for (int y = 0; y < BLOCK_ROWS; ++y) results->at[0][0][y] = centres[y] + sums[y] / weights[y];
}

#include <skeletons/stencil.cl>
