// Tells the host which of a cell's objects hold a voxel above 1. It follows `find_firsts`.
#include <objects/cell.cl>

INLINE uint above_one(global const Input* voxels, int count) {
    uint bits = 0;
    for (int i = 0; i < count; ++i) bits |= voxels[i] > 1 ? 1U << i : 0;
    return bits;
}

WORD_KERNEL void find_marks(global const INPUT* restrict input, Brick in, int3 start, Cell cell, global uint* scratch) {
    global CellObject* objects = (global CellObject*)scratch;
    const int3 box = box_of(&cell);
    input += offset_of(&in, start.x, start.y, start.z);
    uint last = UINT_MAX;  // one object often has most of the marks
    FOR_OWN_WORDS(at, box) {
        const Word word = word_at(scratch, &cell, at.word);
        if (word.members == 0) continue;
        global const Input* voxels = input + at.x + at.y * in.row_pitch + at.z * in.slice_pitch;
        const int count = lesser(box.x - at.x, 32);
        for (uint rest = count == 32 ? above_one(voxels, 32) : above_one(voxels, count); rest != 0;) {
            const uint object = object_of(scratch + cell.parents, run_at(word, lowest_bit(rest)));
            if (object != last) atomic_or(&objects[object].voxels, IS_MARKED);
            last = object;
            const uint later = word.starts & ~(rest ^ (rest - 1));
            rest &= ~((later & -later) - 1);
        }
    }
}
