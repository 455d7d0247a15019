// What the host needs to join the objects of neighbouring cells.
#include <objects/cell.cl>

// For each voxel of a flat part of the box, 0 or its object's number plus 1. They go into the scratch from `first` on.
WORD_KERNEL void copy_face(int3 start, int3 extent, uint first, Cell cell, global uint* scratch) {
    const int3 box = box_of(&cell);
    FOR_OWN_WORDS(at, extent) {
        const int x = start.x + at.x;
        const int row = (start.z + at.z) * box.y + start.y + at.y;
        const Word word = word_at(scratch, &cell, row * words_in_row(box) + (x >> 5));
        global uint* to = scratch + first + (at.z * extent.y + at.y) * extent.x + at.x;
        for (int i = 0; i < lesser(extent.x - at.x, 32); ++i) {
            const int bit = (x & 31) + i;
            to[i] = word.members >> bit & 1 ? object_of(scratch + cell.parents, run_at(word, bit)) + 1 : 0;
        }
    }
}
