// The ranks of the least and the greatest finite value. The least is kept inverted, so that both start at 0
// and only grow. With no finite value, the least ends above the greatest.
#include <frameworks/reduction_types.cl>

typedef int Parameters;  // none

// Not a uint2, which would keep the compiler from vectorising the loop.
typedef struct {
    uint inverted_least;
    uint greatest;
} State;

INLINE State begin(Shared shared, const Parameters* parameters) {
    const State state = {0, 0};
    return state;
}

INLINE void add(State* state, Input value, Shared shared, const Parameters* parameters) {
#ifdef LEAVES_OUT_ZERO
    const bool counts = is_finite(value) && value != 0;
#else
    const bool counts = is_finite(value);
#endif
    const uint inverted = counts ? ~rank_of(value) : 0;
    const uint plain = counts ? rank_of(value) : 0;
    state->inverted_least = inverted > state->inverted_least ? inverted : state->inverted_least;
    state->greatest = plain > state->greatest ? plain : state->greatest;
}

INLINE void end(State* state, Shared shared, const Parameters* parameters) {
    atomic_max(shared.result, state->inverted_least);
    atomic_max(shared.result + 1, state->greatest);
}

#include <frameworks/reduction.cl>
