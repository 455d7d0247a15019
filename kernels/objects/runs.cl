// Turns the voxels of a cell into words of members and of the starts of runs.
#include <objects/cell.cl>

// The order of `Members` in cell.hpp.
#define NON_ZEROS 0
#define ZEROS 1
#define EQUAL_VALUES 2
#define REGIONS 3

#define JOINED_UNEQUAL_VALUES 1

INLINE uint gather_changes(global const Input* voxels, int count, int first) {
    uint bits = 0;
    for (int i = first; i < count; ++i) bits |= voxels[i] != voxels[i - 1] ? 1U << i : 0;
    return bits;
}

// The voxels that differ from the one before them. The first of a row does.
INLINE uint changes(global const Input* voxels, int count, bool begins_row) {
    if (begins_row) return gather_changes(voxels, count, 1) | 1;
    return count == 32 ? gather_changes(voxels, 32, 0) : gather_changes(voxels, count, 0);
}

// With `watches_values`, it raises a flag if a run holds more than one value.
WORD_KERNEL void find_runs(global const INPUT* restrict input, Brick in, int3 start, uint magnitude, int kind,
                           int watches_values, Cell cell, global uint* restrict scratch, global uint* flags) {
    local uint sums[WORKER_SIZE];
    const int3 box = box_of(&cell);
    input += offset_of(&in, start.x, start.y, start.z);
    uint runs = 0;
    uint mixed = 0;
    const bool parts_values = kind >= EQUAL_VALUES;
    FOR_OWN_WORDS(at, box) {
        global const Input* voxels = input + at.x + at.y * in.row_pitch + at.z * in.slice_pitch;
        const int count = lesser(box.x - at.x, 32);
        const uint members =
            kind == REGIONS ? low_bits(count) : non_zeros(voxels, count, magnitude) ^ (kind == ZEROS ? low_bits(count) : 0);
        const uint goes_on = at.x > 0 && (kind == REGIONS || is_non_zero(voxels[-1], magnitude) != (kind == ZEROS));
        uint starts = members & ~(members << 1 | goes_on);
        if (members != starts && (parts_values || (watches_values && mixed == 0))) {
            const uint more = members & changes(voxels, count, at.x == 0) & ~starts;
            starts |= parts_values ? more : 0;
            mixed |= parts_values ? 0 : more;
        }
        scratch[cell.members + at.word] = members;
        scratch[cell.starts + at.word] = starts;
        runs += popcount(starts);
    }
    raise_flags(flags, mixed != 0 ? JOINED_UNEQUAL_VALUES : 0);
    set_worker_total(runs, scratch + cell.totals, sums);
}
