// The colours of labels, from the table that `palette_table` makes: PALETTE_CYCLE colours that repeat, the number
// of labels that have one of their own, and for each of those, in order, its low word, its high word and its colour.
#pragma once
#include <types.cl>

#define PALETTE_CYCLE 251

INLINE uchar3 unpacked_colour(uint colour) {
    return (uchar3)((uchar)colour, (uchar)(colour >> 8), (uchar)(colour >> 16));
}

INLINE uchar3 colour_of_label(global const uint* palette, long label) {
    global const uint* const own = palette + PALETTE_CYCLE + 1;
    for (int low = 0, high = (int)palette[PALETTE_CYCLE]; low < high;) {
        const int middle = (low + high) / 2;
        const long found = (long)((ulong)own[3 * middle + 1] << 32 | own[3 * middle]);
        if (found == label) return unpacked_colour(own[3 * middle + 2]);
        if (found < label) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const int place = (int)(label % PALETTE_CYCLE);
    return unpacked_colour(palette[place < 0 ? place + PALETTE_CYCLE : place]);
}
