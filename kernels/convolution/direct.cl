// The weighted sum of a list of neighbours. With TAPS_CANCEL the weights sum to 0, and differences from the
// centre are weighed, so that a constant leaves no rounding error.
#include <frameworks/stencil_types.cl>

typedef struct {
    int first_tap;
    int tap_count;
    float gain;  // for the sum; the weights are so small that no partial sum overflows
} Parameters;

// One long sum would drift past the stated accuracy, so so many taps are summed by themselves first.
#define BATCH 128

INLINE void filter_batch(Around around, const Parameters* p, global const Tap* taps, Batch* results) {
    taps += p->first_tap;
#ifdef TAPS_CANCEL
    // Halves, as the difference of two floats may be too large for one.
#define NEIGHBOUR(y) fma(value_at(neighbours, 0, y, 0), (Floats)0.5f, -0.5f * value_at(around, 0, y, 0))
    const float gain = 2.0f * p->gain;
#else
#define NEIGHBOUR(y) value_at(neighbours, 0, y, 0)
    const float gain = p->gain;
#endif
#pragma unroll
    for (int y = 0; y < BATCH_ROWS; ++y) results->at[0][0][y] = 0.0f;
    for (int first = 0; first < p->tap_count; first += BATCH) {
        Floats sums[BATCH_ROWS];
#pragma unroll
        for (int y = 0; y < BATCH_ROWS; ++y) sums[y] = 0.0f;
        for (int i = first; i < lesser(first + BATCH, p->tap_count); ++i) {
            const Tap tap = taps[i];
            const Around neighbours = moved(around, tap.x, tap.y, tap.z);
#pragma unroll
            for (int y = 0; y < BATCH_ROWS; ++y) sums[y] = fma((Floats)tap.weight, NEIGHBOUR(y), sums[y]);
        }
#pragma unroll
        for (int y = 0; y < BATCH_ROWS; ++y) results->at[0][0][y] += sums[y];
    }
#pragma unroll
    for (int y = 0; y < BATCH_ROWS; ++y) results->at[0][0][y] *= gain;
}

#include <frameworks/stencil.cl>
