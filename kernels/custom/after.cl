// Calls a user's `filter` function once for each voxel. It comes after their file.
// VF_ARGUMENTS is ", vf_values[0], vf_values[1]" and so on, for each parameter.

kernel __attribute__((reqd_work_group_size(32, GROUP_ROWS, 1))) void vf_custom(
    INPUT_MEMORY vf_input, Brick vf_in, OUTPUT_MEMORY vf_output, Brick vf_out, int3 vf_start, int3 vf_size,
    int3 vf_halo, float3 vf_millimetres, int vf_border, vf_value vf_fill, global const float* restrict vf_values,
    global uint* vf_flags) {
    const int3 vf_skip = vf_global_position();
    if (vf_skip.x >= vf_size.x || vf_skip.y >= vf_size.y) return;
    VfVoxel vf_own = {&vf_in, vf_start + vf_skip, vf_halo, vf_millimetres, vf_border, vf_fill, 0};
    const vf_value vf_result = filter(vf_input, &vf_own VF_ARGUMENTS);
    write_output(vf_output, &vf_out, index_within(&vf_out, 0, vf_own.position.x), index_within(&vf_out, 1, vf_own.position.y),
                 index_within(&vf_out, 2, vf_own.position.z), vf_to_output(vf_result));
    raise_flags(vf_flags, vf_own.strayed);
}
