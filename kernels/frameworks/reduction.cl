// A reduction of the voxels of one input, within a mask if MASKED. It defines `Parameters`, a work-item's `State`, and
//
//     State begin(Shared shared, const Parameters*)
//     void add(State* state, Input value, Shared shared, const Parameters*)
//     void end(State* state, Shared shared, const Parameters*)
//
// and then includes this. All work-items of a group call `begin` and `end`, so those may hold barriers.
// Groups take whole rows in turn; on a CPU, a group is one work-item, with a band of rows. In place of `add`, a
// reduction may define ADDS_ROWS and the following, which heeds the mask itself:
//
//     void add_row(State* state, global const Input* values, int length, Shared shared, const Parameters*)
#ifdef CPU_SCHEDULE
#include <vectors.cl>
#endif

INLINE long offset_of_row(const Brick* brick, int3 start, int y, int z) {
    return offset_of(brick, start.x, start.y, start.z) + y * brick->row_pitch + z * brick->slice_pitch;
}

KERNEL(GROUP_WIDTH, GROUP_ROWS, 1) void reduction(
    global const INPUT* restrict input, Brick in, global const SECOND* restrict second, Brick second_in,
    global const uchar* restrict mask, Brick mask_in, int3 start, int3 extent, Parameters parameters,
    global const float* restrict table, global uint* result) {
    local uint group_words[GROUP_WORDS];
    Shared shared = {table, group_words, result, second, mask};
    State state = begin(shared, &parameters);
    const long rows = extent.y * extent.z;
#ifdef CPU_SCHEDULE
    const int end_row = rows * (get_global_id(1) + 1) / get_global_size(1);
    for (int row = rows * get_global_id(1) / get_global_size(1); row < end_row; ++row) {
#else
    for (int row = get_global_id(1); row < rows; row += get_global_size(1)) {
#endif
        const int y = row % extent.y;
        const int z = row / extent.y;
        global const Input* values = input + offset_of_row(&in, start, y, z);
        shared.second = second + offset_of_row(&second_in, start, y, z);
        shared.mask = mask + offset_of_row(&mask_in, start, y, z);
#ifdef CPU_SCHEDULE
        fetch_ahead(values + 2 * in.row_pitch, lesser(extent.x * sizeof(Input), 2048));
#endif
#ifdef ADDS_ROWS
        add_row(&state, values, extent.x, shared, &parameters);
#else
        for (int x = own_column(0); x < extent.x; x += GROUP_WIDTH) {
            const Input value = values[x];
            if (is_in_mask(shared, x)) add(&state, value, shared, &parameters);
        }
#endif
    }
    end(&state, shared, &parameters);
}
