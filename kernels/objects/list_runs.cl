// The runs of a cell, from which the host tells which of its objects touch. Each kernel leaves its result at the start of
// the scratch.
#include <objects/cell.cl>

// `CellRun` in cell.hpp.
typedef struct {
    uint first;  // its first voxel, counted through the box
    uint object;
} CellRun;

WORD_KERNEL void count_runs(Cell cell, global uint* scratch) {
    if (is_last_of_all()) scratch[0] = scratch[cell.totals + RUN_TOTAL];
}

WORD_KERNEL void list_runs(Cell cell, global uint* scratch) {
    const int3 box = box_of(&cell);
    global CellRun* runs = (global CellRun*)scratch;
    FOR_OWN_WORDS(at, box) {
        const Word word = word_at(scratch, &cell, at.word);
        uint run = word.before;
        for (uint starts = word.starts; starts != 0; starts &= starts - 1, ++run) {
            const uint first = (at.z * box.y + at.y) * box.x + at.x + lowest_bit(starts);
            runs[run] = (CellRun){first, object_of(scratch + cell.parents, run)};
        }
    }
}
