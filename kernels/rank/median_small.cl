// The median of a 3x3x3 box, or with FLAT of a 3x3x1 one, by minima and maxima alone.
//
// A column moves along y. The voxels that share a y are sorted once, and serve three outputs.
#include <skeletons/window_types.cl>

INLINE void order(Keys* v, int low, int high) {
    const Keys least = LESSER(v[low], v[high]);
    v[high] = GREATER(v[low], v[high]);
    v[low] = least;
}

INLINE void order_three(Keys* v, int a, int b, int c) {
    order(v, a, b);
    order(v, b, c);
    order(v, a, b);
}

#ifdef FLAT

#define LAYER 3

INLINE void sorted_layer(Window window, int y, Keys v[LAYER]) {
#pragma unroll
    for (int i = 0; i < LAYER; ++i) v[i] = keys_at(address_in(window, i - 1, y, 0));
    order_three(v, 0, 1, 2);
}

INLINE Keys middle_of(Keys a, Keys b, Keys c) {
    return GREATER(LESSER(a, b), LESSER(GREATER(a, b), c));
}

INLINE Keys median_of_layers(const Keys a[LAYER], const Keys b[LAYER], const Keys c[LAYER]) {
    return middle_of(GREATER(GREATER(a[0], b[0]), c[0]), middle_of(a[1], b[1], c[1]), LESSER(LESSER(a[2], b[2]), c[2]));
}

#else

#define LAYER 9

// The rows of a 3x3 square, then its columns, then the seven pairs that may still be out of order.
INLINE void sorted_layer(Window window, int y, Keys v[LAYER]) {
#pragma unroll
    for (int i = 0; i < LAYER; ++i) v[i] = keys_at(address_in(window, i % 3 - 1, y, i / 3 - 1));
    order_three(v, 0, 1, 2), order_three(v, 3, 4, 5), order_three(v, 6, 7, 8);
    order_three(v, 0, 3, 6), order_three(v, 1, 4, 7), order_three(v, 2, 5, 8);
    order(v, 2, 6), order(v, 1, 3), order(v, 5, 7), order(v, 2, 3), order(v, 3, 4), order(v, 4, 6), order(v, 5, 6);
}

INLINE Keys median_of_layers(const Keys a[LAYER], const Keys b[LAYER], const Keys c[LAYER]) {
    // Batcher's odd-even merge of a and b. The compiler drops what does not lead to ranks 4 to 13.
    Keys v[2 * LAYER];
#pragma unroll
    for (int i = 0; i < LAYER; ++i) v[i] = a[i], v[LAYER + i] = b[i];
    order(v, 0, 9), order(v, 8, 17), order(v, 8, 9), order(v, 4, 13), order(v, 4, 8), order(v, 13, 9);
    order(v, 2, 11), order(v, 6, 15), order(v, 6, 11);
    order(v, 2, 4), order(v, 6, 8), order(v, 11, 13), order(v, 15, 9);
    order(v, 1, 10), order(v, 5, 14), order(v, 5, 10), order(v, 3, 12), order(v, 7, 16), order(v, 7, 12);
    order(v, 3, 5), order(v, 7, 10), order(v, 12, 14);
    order(v, 3, 4), order(v, 5, 6), order(v, 7, 8), order(v, 10, 11), order(v, 12, 13), order(v, 14, 15);
    const Keys merged[10] = {v[4], v[5], v[6], v[7], v[8], v[10], v[11], v[12], v[13], v[14]};

    // The 14 least values are some of the merged ones and the rest from c. The right split has the least top.
    Keys median = merged[9];
#pragma unroll
    for (int i = 0; i < LAYER; ++i) median = LESSER(median, GREATER(merged[8 - i], c[i]));
    return median;
}

#endif

INLINE void filter_column(Window window, int rows, Column column, global const Run* runs, int run_count, uint rank) {
    Keys a[LAYER], b[LAYER], c[LAYER];
    sorted_layer(window, -1, a);
    sorted_layer(window, 0, b);
    // Three rows to a round, so that each new layer replaces the oldest where it lies.
    for (int y = 0;; y += 3) {
        sorted_layer(window, y + 1, c);
        write_keys(column, y, median_of_layers(a, b, c));
        if (y + 1 == rows) break;
        sorted_layer(window, y + 2, a);
        write_keys(column, y + 1, median_of_layers(b, c, a));
        if (y + 2 == rows) break;
        sorted_layer(window, y + 3, b);
        write_keys(column, y + 2, median_of_layers(c, a, b));
        if (y + 3 == rows) break;
    }
}

#include <skeletons/window.cl>
