// The size and place of each label and, if VALUE_BITS is set, the moments of the second input within it.
#include <measurement/label_runs.cl>

#ifdef VALUE_BITS
typedef Second Value;
typedef Run Values;

INLINE Value value_at(const Run* run, int i) {
    return run->second[i * run->step];
}

INLINE bool is_taken(const Run* run, int i) {
    return true;
}

#include <measurement/moments.cl>
#else
#define MOMENT_WORDS 0
#endif

// `ObjectWords` on the host. The box is two maxima for each axis.
#define FROM_FAR_FACE 0
#define BOX_END 3
#define MOMENTS 6
#define VOXELS (MOMENTS + MOMENT_WORDS)
#define POSITIONS (VOXELS + 2)  // three words for each axis
#define TALLY_WORDS (POSITIONS + 9)

typedef struct {
    int3 start;
    int3 end;
    uint voxels;
    ulong3 doubled_positions;
#ifdef VALUE_BITS
    Moments moments;
#endif
} State;

INLINE State begin(void) {
    State state;
    state.start = INT_MAX;
    state.end = 0;
    state.voxels = 0;
    state.doubled_positions = 0;
#ifdef VALUE_BITS
    state.moments = no_moments();
#endif
    return state;
}

INLINE void add_run(State* state, const Run* run, global uint* tally) {
    const int3 end = run->start + size_of_run(run);
    state->start = run->start < state->start ? run->start : state->start;
    state->end = end > state->end ? end : state->end;
    state->voxels += run->length;
    const int3 doubled_middle = run->start + end - 1;
    state->doubled_positions += (ulong3)(doubled_middle.x, doubled_middle.y, doubled_middle.z) * (ulong)run->length;
#ifdef VALUE_BITS
    add_values(&state->moments, run, run->length, tally + MOMENTS);
#endif
}

INLINE void flush_axis(global uint* tally, const Brick* labels, int axis, int start, int end, ulong doubled_positions) {
    raise_to(tally + FROM_FAR_FACE + axis, labels->volume_extent[axis] - start);
    raise_to(tally + BOX_END + axis, end);
    add_long(tally + POSITIONS + 3 * axis, doubled_positions / 2);
}

INLINE void flush(State* state, global uint* tally, const Brick* labels, int parameter) {
    flush_axis(tally, labels, 0, state->start.x, state->end.x, state->doubled_positions.x);
    flush_axis(tally, labels, 1, state->start.y, state->end.y, state->doubled_positions.y);
    flush_axis(tally, labels, 2, state->start.z, state->end.z, state->doubled_positions.z);
    add_word(tally + VOXELS, state->voxels);
#ifdef VALUE_BITS
    flush_moments(&state->moments, tally + MOMENTS);
#endif
    *state = begin();
}

#include <measurement/by_label.cl>
