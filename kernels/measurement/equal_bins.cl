// Counts values in bins of equal width. Arithmetic in floats finds the nearest edge, and the rank of that edge,
// from the table, then decides exactly. One bin more counts what is not finite.
#include <frameworks/reduction_types.cl>

typedef struct {
    uint bins;
    uint first_edge;  // in the table
    uint first_rank;  // of the values that have a bin
    uint last_rank;
    float last_bin;   // that of the last rank
    float shrink;     // a power of two that keeps floats from overflowing
    float origin;     // the value of the first rank, shrunk
    float scale;
    float offset;     // where the origin lies, in bins, and a half
} Parameters;

INLINE uint bin_of(Input value, Shared shared, const Parameters* p) {
    const uint rank = rank_of(value);
#if INPUT_FLOAT
    const float distance = value * p->shrink - p->origin;
#else
    const float distance = rank - p->first_rank;
#endif
    float place = distance * p->scale + p->offset;
    place = place > 0 ? place : 0;
    const int edge = (int)(place < p->last_bin ? place : p->last_bin);
    const uint bin = edge - (rank < ((global const uint*)shared.table + p->first_edge)[edge]);
    const bool has_bin = (rank >= p->first_rank) & (rank <= p->last_rank);
    return !is_finite(value) ? p->bins - 1 : has_bin ? bin : NO_BIN;
}

#include <frameworks/counting.cl>
