// The weighted sum of a list of neighbours.
#include <frameworks/stencil_types.cl>

typedef struct {
    int first_tap;
    int tap_count;
} Parameters;

// One long sum would drift past the stated accuracy, so so many taps are summed by themselves first.
#define BATCH 128

INLINE void filter_batch(Around around, const Parameters* p, global const Tap* taps, Batch* results) {
    taps += p->first_tap;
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
            for (int y = 0; y < BATCH_ROWS; ++y) sums[y] = fma((Floats)tap.weight, value_at(neighbours, 0, y, 0), sums[y]);
        }
#pragma unroll
        for (int y = 0; y < BATCH_ROWS; ++y) results->at[0][0][y] += sums[y];
    }
}

#include <frameworks/stencil.cl>
