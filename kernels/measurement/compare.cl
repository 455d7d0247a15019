// The moments of the absolute differences from a reference, and how the two overlap. Each work-group has a tally
// of its own in the result.
#include <frameworks/reduction_types.cl>

typedef int Parameters;  // none
typedef TYPE(VALUE_BITS, VALUE_SIGNED, VALUE_FLOAT) Value;

// A float cannot hold a 32-bit integer, but it can hold each of these two parts of one.
#define LOW_PART(value, bits, is_float) ((bits) == 32 && !(is_float) ? (uint)(value) & 255 : 0)

INLINE Value difference(Input a, Second b) {
#if VALUE_FLOAT
    const Input low_a = LOW_PART(a, INPUT_BITS, INPUT_FLOAT);
    const Second low_b = LOW_PART(b, SECOND_BITS, SECOND_FLOAT);
    const float high_a = a - low_a;
    const float high_b = b - low_b;
    const float both = (high_a == high_b ? 0 : high_a - high_b) + ((float)low_a - (float)low_b);
    return as_float(as_uint(both) & 0x7fffffff);
#else
    return a > b ? (uint)a - (uint)b : (uint)b - (uint)a;
#endif
}

typedef struct {
    global const Input* row;
    Shared shared;
} Values;

INLINE Value value_at(const Values* values, int i) {
    return difference(values->row[own_column(i)], values->shared.second[own_column(i)]);
}

INLINE bool is_taken(const Values* values, int i) {
    return is_in_mask(values->shared, own_column(i));
}

#include <measurement/moments.cl>

// `ComparisonWords` on the host.
#define REFERENCE_INVERTED_LEAST 0
#define REFERENCE_GREATEST 1
#define HAS_FRACTIONS 2
#define MOMENTS 3
#define DIFFERENT (MOMENTS + MOMENT_WORDS)
#define MARKED (DIFFERENT + 2)
#define SHARED (MARKED + 2)
#define SAME_LABEL (SHARED + 2)
#define TALLY_WORDS (SAME_LABEL + 2)

typedef struct {
    Moments moments;
    uint inverted_least;
    uint greatest;
    uint has_fractions;
    uint different;
    uint marked;  // voxels that are not 0, in the two together
    uint shared;
    uint same_label;
} State;

INLINE global uint* own_tally(Shared shared) {
    return shared.result + get_group_id(1) * TALLY_WORDS;
}

INLINE State begin(Shared shared, const Parameters* p) {
    const State state = {no_moments(), 0, 0, 0, 0, 0, 0, 0};
    return state;
}

INLINE bool is_nan(float value) {
    return value != value;
}

INLINE bool has_fraction(float value) {
    const float size = as_float(as_uint(value) & 0x7fffffff);
    return (size < 0x1p23f) & (size + 0x1p23f - 0x1p23f != size);
}

#define ADDS_ROWS

INLINE void add_row(State* state, global const Input* row, int length, Shared shared, const Parameters* p) {
    const Values values = {row, shared};
    const int count = own_columns(length);
    add_values(&state->moments, &values, count, own_tally(shared) + MOMENTS);
    ONE_VECTOR_AT_A_TIME
    for (int i = 0; i < count; ++i) {
        const Input a = row[own_column(i)];
        const Second b = shared.second[own_column(i)];
        const bool taken = is_taken(&values, i);
        const int nans = is_nan(a) + is_nan(b);
        const bool numbers = taken & (nans == 0);
        const bool equal = difference(a, b) == 0;
        state->different += taken & !equal & (nans < 2);
        state->marked += (numbers & (a != 0)) + (numbers & (b != 0));
        state->shared += numbers & (a != 0) & (b != 0);
        state->same_label += numbers & (a != 0) & equal;
        state->has_fractions |= numbers & ((INPUT_FLOAT && has_fraction(a)) | (SECOND_FLOAT && has_fraction(b)));
#if SECOND_FLOAT
        const uint rank = rank_of_float(b);
        const bool ranked = taken & ((as_uint(b) & 0x7fffffff) < 0x7f800000);
#else
        const uint rank = (uint)b + ((uint)SECOND_SIGNED << (SECOND_BITS - 1));
        const bool ranked = taken;
#endif
        state->inverted_least = larger(state->inverted_least, ranked ? ~rank : 0);
        state->greatest = larger(state->greatest, ranked ? rank : 0);
    }
}

INLINE void end(State* state, Shared shared, const Parameters* p) {
    global uint* tally = own_tally(shared);
    flush_moments(&state->moments, tally + MOMENTS);
    raise_to(tally + REFERENCE_INVERTED_LEAST, state->inverted_least);
    raise_to(tally + REFERENCE_GREATEST, state->greatest);
    raise_to(tally + HAS_FRACTIONS, state->has_fractions);
    add_word(tally + DIFFERENT, state->different);
    add_word(tally + MARKED, state->marked);
    add_word(tally + SHARED, state->shared);
    add_word(tally + SAME_LABEL, state->same_label);
}

#include <frameworks/reduction.cl>
