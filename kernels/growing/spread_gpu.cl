// A GPU's work-group settles a tile in local memory. Each work-item has a column along z, which it raises to its
// neighbours and sweeps both ways, until no column changes.
#define ROW_PITCH (GROUP_WIDTH + 2)
#define SLICE_PITCH (ROW_PITCH * (GROUP_ROWS + 2))

ROW_KERNEL void spread(global const INPUT* state, Brick in, global OUTPUT* output, Brick out, int3 start, int3 extent,
                       Tiles tiles, global uint* scratch, global const INPUT* limits, Brick limit, int3 first, int3 own,
                       int flip, uint round, global uint* flags) {
    local Key staged[SLICE_PITCH * (GPU_DEPTH + 2)];
    local uint last_sweep;  // the last that has changed something; a sweep is made for each tile that is marked
    local uint sides;
    const int3 place = tile_of_colour(get_group_id(0), first, own);
    const int item = get_local_id(1) * GROUP_WIDTH + get_local_id(0);
    if (item == 0) {
        last_sweep = atomic_xchg(scratch + MARKS + number_of(place, &tiles), 0);
        sides = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    bool goes_on = last_sweep != 0;

    const int3 skip = place * (int3)(GROUP_WIDTH, GROUP_ROWS, GPU_DEPTH);
    const int3 size = size_of_tile(skip, &tiles, extent);
    for (int i = item; goes_on && i < SLICE_PITCH * (GPU_DEPTH + 2); i += GROUP_WIDTH * GROUP_ROWS) {
        const int3 at = (int3)(i % ROW_PITCH, i % SLICE_PITCH / ROW_PITCH, i / SLICE_PITCH);
        staged[i] = is_within(at, size + 2) ? key_at(state, &in, output, &out, start, extent, start + skip + at - 1, flip)
                                            : LOWEST_KEY;
    }
    const int3 top = (int3)((int)get_local_id(0), (int)get_local_id(1), 0);
    const int3 position = start + skip + top;
    local Key* column = staged + SLICE_PITCH + (top.y + 1) * ROW_PITCH + top.x + 1;
    Key bounds[GPU_DEPTH];  // the lowest beyond the tile's end, so that nothing rises there
#pragma unroll
    for (int z = 0; z < GPU_DEPTH; ++z) {
        bounds[z] = goes_on && is_within(top + (int3)(0, 0, z), size)
                        ? key_for(limits[offset_of(&limit, position.x, position.y, position.z + z)], flip)
                        : LOWEST_KEY;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    uint risen = 0;  // a bit for each voxel of the column
    for (uint sweep = 2; goes_on; ++sweep) {
        Key raised[GPU_DEPTH];
        Key carried = LOWEST_KEY;
#pragma unroll
        for (int z = 0; z < GPU_DEPTH; ++z) {
            FOR_EACH_NEIGHBOUR(dx, dy, dz) carried = higher(carried, column[dx + dy * ROW_PITCH + (z + dz) * SLICE_PITCH]);
            raised[z] = carried = higher(column[z * SLICE_PITCH], lower(carried, bounds[z]));
        }
#pragma unroll
        for (int z = GPU_DEPTH - 2; z >= 0; --z) raised[z] = higher(raised[z], lower(raised[z + 1], bounds[z]));
        barrier(CLK_LOCAL_MEM_FENCE);

        uint now = 0;
#pragma unroll
        for (int z = 0; z < GPU_DEPTH; ++z) {
            now |= (uint)(raised[z] != column[z * SLICE_PITCH]) << z;
            column[z * SLICE_PITCH] = raised[z];
        }
        risen |= now;
        if (now != 0) atomic_xchg(&last_sweep, sweep);
        barrier(CLK_LOCAL_MEM_FENCE);
        goes_on = last_sweep == sweep;
    }

    uint own_sides = 0;
    for (int z = 0; z < GPU_DEPTH; ++z) {
        if ((risen >> z & 1) == 0) continue;
        output[offset_of(&out, position.x, position.y, position.z + z)] = value_of(column[z * SLICE_PITCH] ^ (Key)flip);
        own_sides |= sides_of(top + (int3)(0, 0, z), size);
    }
    if (own_sides != 0) atomic_or(&sides, own_sides);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0 && sides != 0) {
        mark_neighbours(place, sides, &tiles, round, scratch);
        atomic_or(flags, CHANGED);
    }
}
