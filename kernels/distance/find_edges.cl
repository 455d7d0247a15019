// Makes the records of edges.cl for whole rows. Their brick counts in uint, four to a record.
#include <distance/edges.cl>

INLINE global Edges* row_of(global uint* output, const Brick* out, int y, int z) {
    return (global Edges*)(output + offset_of(out, 0, y, z));
}

WORD_KERNEL void mark_edges(global const INPUT* restrict input, Brick in, global uint* restrict output, Brick out,
                            int3 start, int3 box, uint magnitude) {
    input += offset_of(&in, 0, start.y, start.z);
    FOR_OWN_WORDS(at, box) {
        global const Input* voxels = input + at.x + at.y * in.row_pitch + at.z * in.slice_pitch;
        const int count = lesser(box.x - at.x, 32);
        const uint members = non_zeros(voxels, count, magnitude);
        const uint shifted = members << 1 | is_non_zero(voxels[at.x > 0 ? -1 : 0], magnitude);
        row_of(output, &out, start.y + at.y, start.z + at.z)[at.x >> 5] =
            (Edges){members, (members ^ shifted) & low_bits(count), 0, 0};
    }
}

WORD_KERNEL void link_edges(global uint* restrict output, Brick out, int3 start, int3 box) {
    const Share share = own_share(box.y * box.z);
    for (int row = share.begin + own_item(); row < share.end; row += WORKER_SIZE) {
        global Edges* words = row_of(output, &out, start.y + row % box.y, start.z + row / box.y);
        for (int i = 0, previous = -NO_EDGE; i < words_in_row(box); ++i) {
            words[i].previous = previous;
            previous = words[i].edges != 0 ? 32 * i + 31 - (int)clz(words[i].edges) : previous;
        }
        for (int i = words_in_row(box) - 1, next = NO_EDGE; i >= 0; --i) {
            words[i].next = next;
            next = words[i].edges != 0 ? 32 * i + lowest_bit(words[i].edges) : next;
        }
    }
}
