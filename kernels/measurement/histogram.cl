// Counts the finite values in each bin.
#include <skeletons/reduction_types.cl>

typedef struct {
    uint bins;
    uint lowest_rank;  // integers: a bin holds 2^shift ranks
    uint shift;
    uint first_edge;   // floats: the bins + 1 edges start here in the table
} Parameters;

INLINE uint bin_of(Input value, Shared shared, const Parameters* p) {
#if INPUT_FLOAT
    if (!is_finite(value)) return NO_BIN;
    // The edges decide, so that every device agrees. The last bin includes its upper edge.
    global const float* edges = shared.table + p->first_edge;
    uint bin = 0;
#pragma unroll
    for (uint step = 128; step > 0; step /= 2) bin += value >= edges[bin + step] ? step : 0;
    return bin;
#else
    return (rank_of(value) - p->lowest_rank) >> p->shift;
#endif
}

#include <skeletons/counting.cl>
