// The moments of a volume. Each work-group has a tally of its own in the result.
#include <frameworks/reduction_types.cl>

typedef int Parameters;  // none
typedef Input Value;

typedef struct {
    global const Input* row;
    Shared shared;
} Values;

INLINE Value value_at(const Values* values, int i) {
    return values->row[own_column(i)];
}

INLINE bool is_taken(const Values* values, int i) {
    return is_in_mask(values->shared, own_column(i));
}

#include <measurement/moments.cl>

typedef Moments State;

INLINE global uint* own_tally(Shared shared) {
    return shared.result + get_group_id(1) * MOMENT_WORDS;
}

INLINE State begin(Shared shared, const Parameters* p) {
    return no_moments();
}

#define ADDS_ROWS

INLINE void add_row(State* state, global const Input* row, int length, Shared shared, const Parameters* p) {
    const Values values = {row, shared};
    add_values(state, &values, own_columns(length), own_tally(shared));
}

INLINE void end(State* state, Shared shared, const Parameters* p) {
    flush_moments(state, own_tally(shared));
}

#include <frameworks/reduction.cl>
