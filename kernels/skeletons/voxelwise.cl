// A filter that maps each voxel, or each pair of voxels, by itself. It defines `Parameters` and
//
//     Output apply(Input value, Second second, const Parameters* parameters, uint* flags)
//
// and then includes this. With one input, `second` is `value` again.
//
// A work-group takes whole rows. On a CPU it is one work-item, whose loop the compiler vectorises.

#ifdef CPU_SCHEDULE
#define GROUP_WIDTH 1
#else
#define GROUP_WIDTH 32
#endif

kernel __attribute__((reqd_work_group_size(GROUP_WIDTH, GROUP_ROWS, 1))) void voxelwise(
    global const INPUT* first_input, Brick first, global const SECOND* second_input, Brick second,
    global OUTPUT* restrict output, Brick out, int3 start, int3 extent, Parameters parameters, global uint* flags) {
    first_input += offset_of(&first, start.x, start.y, start.z);
    second_input += offset_of(&second, start.x, start.y, start.z);
    output += offset_of(&out, start.x, start.y, start.z);
    uint raised = 0;
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int y = row % extent.y;
        const int z = row / extent.y;
        global const Input* a = first_input + y * first.row_pitch + z * first.slice_pitch;
        global const Second* b = second_input + y * second.row_pitch + z * second.slice_pitch;
        global Output* restrict to = output + y * out.row_pitch + z * out.slice_pitch;
#ifdef CPU_SCHEDULE
        for (int x = 0; x < extent.x; ++x) to[x] = apply(a[x], b[x], &parameters, &raised);
#else
#pragma unroll 4
        for (int x = get_global_id(0); x < extent.x; x += get_global_size(0)) to[x] = apply(a[x], b[x], &parameters, &raised);
#endif
    }
    raise_flags(flags, raised);
}
