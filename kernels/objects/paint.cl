// Writes each voxel of a cell by the object that it belongs to. Voxels come and go as unsigned integers of their size.
// With KEEPS_INPUT, the object's value is ANDed with the input, which is then of the output's size.
#include <objects/cell.cl>
#include <frameworks/rows.cl>

// cell.cpp has the same.
typedef struct {
    uint has_values;  // the scratch begins with a value for each object; otherwise that is its number plus 1
    uint background;
} Painting;

INLINE uint value_of_run(global const uint* scratch, const Cell* cell, const Painting* how, uint run) {
    const uint object = object_of(scratch + cell->parents, run);
    return how->has_values ? scratch[object] : object + 1;
}

INLINE Output painted(const Painting* how, uint members, int bit, uint value, global const Output* voxel) {
    const uint own = KEEPS_INPUT ? value & *voxel : value;
    return (Output)(members & 1U << bit ? own : how->background);
}

#ifdef CPU_SCHEDULE

// Paints the bits from `begin` to `end`, looking each run up once.
INLINE void paint_word(global const uint* restrict scratch, const Cell* cell, const Painting* how, Word word,
                       int begin, int end, global const Output* restrict from, global Output* restrict to) {
    uint values[33];  // first of a run that goes on from the word before
    values[0] = word.members & ~word.starts & 1 ? value_of_run(scratch, cell, how, word.before - 1) : 0;
    values[1] = 0;
    const int starts = popcount(word.starts);
    PLAIN_LOOP for (int i = 0; i < starts; ++i) values[i + 1] = value_of_run(scratch, cell, how, word.before + i);

    if (starts <= 1 && end - begin == 32) {
        const uint earlier = word.starts - 1;
        for (int i = 0; i < 32; ++i)
            to[i] = painted(how, word.members, i, earlier & 1U << i ? values[0] : values[1], from + i);
        return;
    }
    for (int i = begin; i < end; ++i)
        to[i] = painted(how, word.members, i, values[popcount(word.starts << (31 - i))], from + i);
}

#else

INLINE void paint_word(global const uint* restrict scratch, const Cell* cell, const Painting* how, Word word,
                       int begin, int end, global const Output* restrict from, global Output* restrict to) {
    const int i = FIRST_IN_ROW;
    if (i < begin || i >= end) return;
    const uint value = word.members & 1U << i ? value_of_run(scratch, cell, how, run_at(word, i)) : 0;
    to[i] = painted(how, word.members, i, value, from + i);
}

#endif

// `start` is the first voxel to write, and lies `halo` into the box.
ROW_KERNEL void paint(global const OUTPUT* restrict input, Brick in, global OUTPUT* restrict output, Brick out,
                             int3 start, int3 halo, Painting how, Cell cell, global const uint* restrict scratch) {
    const int3 box = box_of(&cell);
    const int height = box.y - halo.y;
    const int rows = height * (box.z - halo.z);
    const int each = ceil_div(rows, get_global_size(1));
    const int first = each * get_global_id(1);
    for (int row = first; row < lesser(first + each, rows); ++row) {
        const int y = row % height;
        const int z = row / height;
        global const Output* from = input + offset_of(&in, start.x, start.y + y, start.z + z) - halo.x;
        global Output* to = output + offset_of(&out, start.x, start.y + y, start.z + z) - halo.x;
        const int first_word = ((z + halo.z) * box.y + y + halo.y) * words_in_row(box);
#ifndef CPU_SCHEDULE
#pragma unroll 4
#endif
        for (int x = 0; x < box.x; x += 32) {
            paint_word(scratch, &cell, &how, word_at(scratch, &cell, first_word + (x >> 5)), x == 0 ? halo.x : 0,
                       lesser(box.x - x, 32), from + x, to + x);
        }
    }
}
