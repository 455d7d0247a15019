// The ranks of the least and the greatest finite value. The least is kept inverted, so that both start at 0
// and only grow. With no finite value, the least ends above the greatest.
#include <skeletons/reduction_types.cl>

typedef int Parameters;  // none
typedef uint2 State;

INLINE State begin(Shared shared, const Parameters* parameters) {
    return 0;
}

INLINE void add(State* state, Input value, Shared shared, const Parameters* parameters) {
    const uint inverted = is_finite(value) ? ~rank_of(value) : 0;
    const uint plain = is_finite(value) ? rank_of(value) : 0;
    state->x = inverted > state->x ? inverted : state->x;
    state->y = plain > state->y ? plain : state->y;
}

INLINE void end(State* state, Shared shared, const Parameters* parameters) {
    atomic_max(shared.result, state->x);
    atomic_max(shared.result + 1, state->y);
}

#include <skeletons/reduction.cl>
