// What the host needs to know of a cell's objects to judge them. Each kernel leaves its result at the start of the
// scratch.
#include <objects/cell.cl>

WORD_KERNEL void find_firsts(Cell cell, global uint* scratch) {
    const int3 box = box_of(&cell);
    global CellObject* objects = (global CellObject*)scratch;
    FOR_OWN_WORDS(at, box) {
        const Word word = word_at(scratch, &cell, at.word);
        uint run = word.before;
        for (uint starts = word.starts; starts != 0; starts &= starts - 1) {
            const uint parent = scratch[cell.parents + run++];
            const uint first = (at.z * box.y + at.y) * box.x + at.x + lowest_bit(starts);
            if (parent & NUMBERED) objects[parent & ~NUMBERED] = (CellObject){first, 0};
        }
    }
}

INLINE void add_to_object(global CellObject* object, uint voxels, bool touches) {
    if (voxels != 0) atomic_add(&object->voxels, voxels);
    if (touches) atomic_or(&object->voxels, IS_MARKED);
}

INLINE uint bit_for(int x, int first_x) {
    return x >= first_x && x < first_x + 32 ? 1U << (x - first_x) : 0;
}

// `low` and `high` are where the volume's border lies in the box, or -1. One object often has most of the voxels, so
// a work-item holds back what it adds until it meets another.
WORD_KERNEL void add_sizes(int3 halo, int3 low, int3 high, Cell cell, global uint* scratch) {
    global CellObject* objects = (global CellObject*)scratch;
    uint held = 0;
    uint voxels = 0;
    bool touches = false;
    FOR_OWN_WORDS(at, box_of(&cell)) {
        const Word word = word_at(scratch, &cell, at.word);
        const uint own = at.y < halo.y || at.z < halo.z ? 0 : ~bit_for(halo.x - 1, at.x);
        const bool on_face = at.y == low.y || at.y == high.y || at.z == low.z || at.z == high.z;
        const uint border = on_face ? UINT_MAX : bit_for(low.x, at.x) | bit_for(high.x, at.x);
        for (uint rest = word.members; rest != 0;) {
            const uint later = word.starts & rest & (rest - 1);
            const uint piece = rest & ((later & -later) - 1);
            const uint object = object_of(scratch + cell.parents, run_at(word, lowest_bit(rest)));
            if (object != held) {
                add_to_object(objects + held, voxels, touches);
                held = object;
                voxels = 0;
                touches = false;
            }
            voxels += popcount(piece & own);
            touches |= (piece & border) != 0;
            rest &= ~piece;
        }
    }
    add_to_object(objects + held, voxels, touches);
}
