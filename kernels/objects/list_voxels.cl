// Once the objects are numbered, this leaves the first voxel of each at the start of the scratch.
#include <objects/cell.cl>

WORD_KERNEL void list_voxels(global const INPUT* restrict input, Brick in, int3 start, Cell cell, global uint* scratch) {
    input += offset_of(&in, start.x, start.y, start.z);
    FOR_OWN_WORDS(at, box_of(&cell)) {
        global const Input* voxels = input + at.x + at.y * in.row_pitch + at.z * in.slice_pitch;
        const Word word = word_at(scratch, &cell, at.word);
        uint run = word.before;
        for (uint starts = word.starts; starts != 0; starts &= starts - 1) {
            const uint parent = scratch[cell.parents + run++];
            if (parent & NUMBERED) scratch[parent & ~NUMBERED] = voxels[lowest_bit(starts)];
        }
    }
}
