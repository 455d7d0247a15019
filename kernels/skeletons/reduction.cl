// A reduction of the voxels of one input. It defines `Parameters`, a work-item's `State`, and
//
//     State begin(Shared shared, const Parameters*)
//     void add(State* state, Input value, Shared shared, const Parameters*)
//     void end(State* state, Shared shared, const Parameters*)
//
// and then includes this. All work-items of a group call `begin` and `end`, so those may hold barriers.
// Groups take whole rows in turn; on a CPU, a group is one work-item. There, in place of `add`, a reduction may
// define ADDS_ROWS and
//
//     void add_row(State* state, global const Input* values, int length, Shared shared, const Parameters*)

kernel __attribute__((reqd_work_group_size(GROUP_WIDTH, GROUP_ROWS, 1))) void reduction(
    global const INPUT* restrict input, Brick in, int3 start, int3 extent, Parameters parameters,
    global const float* restrict table, global uint* result) {
    local uint group_words[GROUP_WORDS];
    const Shared shared = {table, group_words, result};
    input += offset_of(&in, start.x, start.y, start.z);
    State state = begin(shared, &parameters);
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        global const Input* values = input + row % extent.y * in.row_pitch + row / extent.y * in.slice_pitch;
#ifdef ADDS_ROWS
        add_row(&state, values, extent.x, shared, &parameters);
#else
        for (int x = GROUP_WIDTH == 1 ? 0 : get_local_id(0); x < extent.x; x += GROUP_WIDTH) {
            add(&state, values[x], shared, &parameters);
        }
#endif
    }
    end(&state, shared, &parameters);
}
