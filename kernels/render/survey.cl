// Reads the voxels of a lattice that is spread evenly over the volume: those of a box of its points.
#include <frameworks/rows.cl>

INLINE int lattice_index(const Brick* in, int axis, int point, int points) {
    return index_within(in, axis, (int)((2L * point + 1) * in->volume_extent[axis] / (2 * points)));
}

ROW_KERNEL void survey(INPUT_MEMORY input, Brick in, int3 lattice, int3 start, int3 extent, global float* values) {
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int y = lattice_index(&in, 1, start.y + row % extent.y, lattice.y);
        const int z = lattice_index(&in, 2, start.z + row / extent.y, lattice.z);
        PLAIN_LOOP for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH)
            values[row * extent.x + x] = read_input(input, &in, lattice_index(&in, 0, start.x + x, lattice.x), y, z);
    }
}
