// The voxels of each label, and how many of them have that label in the second input too. It runs once for each
// of two volumes, which the parameter tells apart.
#include <measurement/label_runs.cl>

// `OverlapWords` on the host.
#define VOXELS 0  // two words for each volume
#define COMMON 4
#define TALLY_WORDS 6

typedef struct {
    uint voxels;
    uint common;
} State;

INLINE State begin(void) {
    const State state = {0, 0};
    return state;
}

INLINE void add_run(State* state, const Run* run, global uint* tally) {
    state->voxels += run->length;
    // The other run refuses whatever in the second input is no label.
    const Second label = (Second)run->label;
    if ((long)label != run->label) return;
    ONE_VECTOR_AT_A_TIME
    for (int i = 0; i < run->length; ++i) state->common += run->second[i * run->step] == label;
}

INLINE void flush(State* state, global uint* tally, const Brick* labels, int volume) {
    add_word(tally + VOXELS + 2 * volume, state->voxels);
    if (volume == 0) add_word(tally + COMMON, state->common);
    *state = begin();
}

#include <measurement/by_label.cl>
