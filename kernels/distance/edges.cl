// The distances along x, as one record for each word of the mask.
#pragma once
#include <frameworks/words.cl>

// An *edge* is a voxel that is zero where the one before it is not, or the reverse.
typedef struct {
    uint members;
    uint edges;
    int previous;  // where the row's last edge before this word is
    int next;      // and its first after this word
} Edges;

// Further from any voxel than a side is long.
#define NO_EDGE (1 << 30)

// From a bit of a word that begins at `x` to the nearest voxel of the other kind in its row.
INLINE float steps_to_other_kind(Edges word, int x, int bit) {
    const uint at_or_before = word.edges << (31 - bit);
    const uint after = word.edges >> bit >> 1;
    const int back = at_or_before != 0 ? (int)clz(at_or_before) + 1 : x + bit - word.previous + 1;
    const int ahead = after != 0 ? lowest_bit(after) + 1 : word.next - x - bit;
    const int steps = lesser(back, ahead);
    return steps > NO_EDGE / 2 ? INFINITY : (float)steps;
}
