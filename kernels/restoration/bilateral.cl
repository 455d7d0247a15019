// The mean of the neighbours, weighed by their distance and by how much they differ. Differences from the
// centre are averaged, so that a constant stays exactly as it is. They are halved, as a whole one may be too
// large for a float.
#include <frameworks/stencil_types.cl>

// A tap's weight is the binary logarithm of its weight by distance.
typedef struct {
    float scale;  // half a difference, d, weighs 2^-(d * scale)^2
    int tap_count;
} Parameters;

// A CPU cannot look far enough ahead to overlap the long chain of one tap with the next. It does better with
// two short loops over a batch of taps.
#ifdef CPU_SCHEDULE
#define BATCH 32
#else
#define BATCH 1
#endif

INLINE void filter_batch(Around around, const Parameters* p, global const Tap* taps, Batch* results) {
    Floats centres[BATCH_ROWS], sums[BATCH_ROWS], weights[BATCH_ROWS];
#pragma unroll
    for (int y = 0; y < BATCH_ROWS; ++y) {
        centres[y] = -0.5f * value_at(around, 0, y, 0);
        sums[y] = weights[y] = 0.0f;
    }
    for (int first = 0; first < p->tap_count; first += BATCH) {
        const int count = lesser(BATCH, p->tap_count - first);
        Floats differences[BATCH][BATCH_ROWS], powers[BATCH][BATCH_ROWS];
        for (int i = 0; i < count; ++i) {
            const Tap tap = taps[first + i];
            const Around neighbours = moved(around, tap.x, tap.y, tap.z);
#pragma unroll
            for (int y = 0; y < BATCH_ROWS; ++y) {
                differences[i][y] = fma(value_at(neighbours, 0, y, 0), (Floats)0.5f, centres[y]);
                const Floats scaled = differences[i][y] * p->scale;
                powers[i][y] = fma(-scaled, scaled, (Floats)tap.weight);
            }
        }
        for (int i = 0; i < count; ++i) {
#pragma unroll
            for (int y = 0; y < BATCH_ROWS; ++y) {
                const Floats weight = decay(powers[i][y]);
                sums[y] = fma(weight, differences[i][y], sums[y]);
                weights[y] += weight;
            }
        }
    }
#pragma unroll
    for (int y = 0; y < BATCH_ROWS; ++y) results->at[0][0][y] = fma(sums[y] / weights[y], (Floats)2.0f, value_at(around, 0, y, 0));
}

#include <frameworks/stencil.cl>
