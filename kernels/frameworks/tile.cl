// A filter that works through a staged tile in several sweeps. It includes <frameworks/tile_types.cl>, defines
// what <frameworks/staging.cl> asks for, and
//
//     void filter_tile(const Tile* tile, TILE_SPACE Staged* staged, global const Entry* table, int entries, uint rank,
//                      OUTPUT_MEMORY output, Written* written)
//     void raise_flags_for(Written written, global uint* flags)
//
// and then includes this. The tile and its halo lie packed in the first of the worker's buffers.
#include <frameworks/staging.cl>

OUT_OF_LINE void do_tile(INPUT_MEMORY input, Brick in, OUTPUT_MEMORY output, Brick out, int3 first, int3 size,
                         int3 reach, int border, FILL fill, global const Entry* restrict table, int entries, uint rank,
                         long buffer_pitch, TILE_SPACE STAGED* memory, Written* restrict written) {
    const int3 staged = size + 2 * reach;
    const Tile tile = {size, reach, staged.x, (long)staged.x * staged.y, buffer_pitch, spot_at(output, &out, first), &out};
    for (Row row = first_row(staged); row.z < staged.z; row = next_row(row, staged)) {
        stage_row(input, &in, first.x - reach.x, staged.x, first.y - reach.y + row.y, first.z - reach.z + row.z, border,
                  STAGED_FILL(fill), memory + staged_row(&tile, row));
    }
    sync_worker();
    filter_tile(&tile, memory, table, entries, rank, output, written);
    sync_worker();
}

WORKER_KERNEL void tile(INPUT_MEMORY input, Brick in, OUTPUT_MEMORY output, Brick out, int3 start, int3 extent,
                        int3 reach, int border, FILL fill, global const Entry* restrict table, int entries, uint rank,
                        global uint* flags, int3 whole, long buffer_pitch, long worker_pitch, TILE_SPACE STAGED* memory) {
    memory += get_group_id(0) * worker_pitch;
    const int tiles = ceil_div(extent.x, whole.x) * ceil_div(extent.y, whole.y) * ceil_div(extent.z, whole.z);
    Written written = 0;
    for (int number = get_group_id(0); number < tiles; number += get_num_groups(0)) {
        const int3 skip = offset_of_tile(number, whole, extent);
        const int3 size = clipped(whole, extent - skip);
        do_tile(input, in, output, out, start + skip, size, reach, border, fill, table, entries, rank, buffer_pitch, memory,
                &written);
    }
    raise_flags_for(written, flags);
}
