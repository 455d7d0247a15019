// Counts the finite values in each bin.
#include <frameworks/reduction_types.cl>

typedef struct {
    uint bins;
    uint lowest_rank;  // integers: a bin holds 2^shift ranks
    uint shift;
    uint first_edge;   // floats: the bins + 1 edges start here in the table
} Parameters;

// The last of 256 edges, `stride` apart from `bin` on, that `value` reaches.
INLINE uint narrowed(uint bin, uint stride, float value, global const float* edges) {
#pragma unroll
    for (uint step = 128; step > 0; step /= 2) bin += value >= edges[bin + step * stride] ? step * stride : 0;
    return bin;
}

INLINE uint bin_of(Input value, Shared shared, const Parameters* p) {
#if INPUT_FLOAT
    if (!is_finite(value)) return NO_BIN;
    // The edges decide, so that every device agrees. The last bin includes its upper edge.
    global const float* edges = shared.table + p->first_edge;
#ifdef CPU_SCHEDULE
    // A search is a chain of loads, each waiting for the last. A guess is nearly always right.
    const float place = (value - edges[0]) * (p->bins / (edges[p->bins] - edges[0]));
    uint bin = place > 0.0f && place < p->bins ? (uint)place : 0;
    if (value >= edges[bin] && value < edges[bin + 1]) return bin;
    bin = 0;
#pragma nounroll
    for (uint step = p->bins / 2; step > 0; step /= 2) bin += value >= edges[bin + step] ? step : 0;
    return bin;
#else
    return p->bins == 256 ? narrowed(0, 1, value, edges) : narrowed(narrowed(0, 256, value, edges), 1, value, edges);
#endif
#else
    return (rank_of(value) - p->lowest_rank) >> p->shift;
#endif
}

#include <frameworks/counting.cl>
