// Counts one digit of the ranks that begin with one of a few prefixes; each of those has its own bins.
// NaN is not counted.
#include <measurement/ranks.cl>

#define PREFIXES 6

typedef struct {
    ulong prefixes[PREFIXES];  // those not in use are ones that no rank has
    uint bins;
    uint bits;   // of the digit
    uint shift;  // the bits that follow it
    uint padding;
} Parameters;

INLINE uint bin_of(Input value, Shared shared, const Parameters* p) {
    const Rank leading = rank_of(value) >> p->shift;
    const uint digit = (uint)leading & ((1U << p->bits) - 1);
#if INPUT_BITS > 8
    uint bin = NO_BIN;
#pragma unroll
    for (uint i = 0; i < PREFIXES; ++i) bin = leading >> p->bits == (Rank)p->prefixes[i] ? i << p->bits | digit : bin;
    return IS_NAN(value) ? NO_BIN : bin;
#else
    return digit;  // the only one
#endif
}

#include <frameworks/counting.cl>
