// The medians of 9 and of 27 values by minima and maxima alone, over any `Keys` with LESSER and GREATER. The values
// come in three sorted layers.
#pragma once

INLINE void order(Keys* v, int low, int high) {
    const Keys least = LESSER(v[low], v[high]);
#if defined(CPU_SCHEDULE) && defined(__AVX512F__)
    // One instruction too, and Intel's processors run it beside a minimum, as they cannot a maximum.
    v[high] ^= v[low] ^ least;
#else
    v[high] = GREATER(v[low], v[high]);
#endif
    v[low] = least;
}

INLINE void order_three(Keys* v, int a, int b, int c) {
    order(v, a, b);
    order(v, b, c);
    order(v, a, b);
}

INLINE Keys middle_of(Keys a, Keys b, Keys c) {
    return GREATER(LESSER(a, b), LESSER(GREATER(a, b), c));
}

INLINE Keys median_of_nine(const Keys* a, const Keys* b, const Keys* c) {
    return middle_of(GREATER(GREATER(a[0], b[0]), c[0]), middle_of(a[1], b[1], c[1]), LESSER(LESSER(a[2], b[2]), c[2]));
}

// Sorts a 3x3 square whose rows are sorted: its columns, then the seven pairs that may still be out of order.
INLINE void order_square(Keys* v) {
    order_three(v, 0, 3, 6), order_three(v, 1, 4, 7), order_three(v, 2, 5, 8);
    order(v, 2, 6), order(v, 1, 3), order(v, 5, 7), order(v, 2, 3), order(v, 3, 4), order(v, 4, 6), order(v, 5, 6);
}

// Ranks 4 to 13 of two layers of nine, by Batcher's odd-even merge. The compiler drops what does not lead to those.
INLINE void merge_middle(const Keys* a, const Keys* b, Keys* merged) {
    Keys v[18];
#pragma unroll
    for (int i = 0; i < 9; ++i) v[i] = a[i], v[9 + i] = b[i];
    order(v, 0, 9), order(v, 8, 17), order(v, 8, 9), order(v, 4, 13), order(v, 4, 8), order(v, 13, 9);
    order(v, 2, 11), order(v, 6, 15), order(v, 6, 11);
    order(v, 2, 4), order(v, 6, 8), order(v, 11, 13), order(v, 15, 9);
    order(v, 1, 10), order(v, 5, 14), order(v, 5, 10), order(v, 3, 12), order(v, 7, 16), order(v, 7, 12);
    order(v, 3, 5), order(v, 7, 10), order(v, 12, 14);
    order(v, 3, 4), order(v, 5, 6), order(v, 7, 8), order(v, 10, 11), order(v, 12, 13), order(v, 14, 15);
#pragma unroll
    for (int i = 0; i < 5; ++i) merged[i] = v[4 + i], merged[5 + i] = v[10 + i];
}

// The 14 least values are some of the merged ones and the rest from the third layer. The right split has the
// least top.
INLINE Keys median_with(const Keys* merged, const Keys* third) {
    Keys median = merged[9];
#pragma unroll
    for (int i = 0; i < 9; ++i) median = LESSER(median, GREATER(merged[8 - i], third[i]));
    return median;
}
